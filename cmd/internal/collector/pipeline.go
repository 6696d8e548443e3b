package collector

import (
	"errors"
	"io/fs"
	"os"

	"weir/cmd/internal/accesslog"
	"weir/ingest"
	"weir/ingest/channel/disk"
	"weir/ingest/channel/memory"
	"weir/ingest/interceptor"
	"weir/ingest/logfile/ledger"
	"weir/ingest/source/file"
	"weir/internal/durable"
)

type channelOpener func(env ingest.Env) (ingest.Channel, error)

// buildPipeline connects the logs, the topic and syslog to warehouse and to each destination.
func (c *Collector) buildPipeline(warehouse *Warehouse) (err error) {
	var syslogChannels []ingest.Channel
	if warehouse != nil {
		syslogChannels, err = c.addWarehouse(warehouse)
		if err != nil {
			return err
		}
	}
	for _, destination := range c.config.Destinations {
		if err := c.addFileShipping(destination); err != nil {
			return err
		}
		if err := c.addTopicConsumer(destination, destination.Name); err != nil {
			return err
		}
		if c.config.OpenSyslog == nil {
			continue
		}
		name := "syslog-to-" + destination.Name
		channel, err := c.addOutput(name, destination, c.newDiskChannelOpener(c.config.Data.JoinPath("ship/"+name+"/channel")))
		if err != nil {
			return err
		}
		syslogChannels = append(syslogChannels, channel)
	}
	return c.addSyslogInput(syslogChannels)
}

// addWarehouse connects the logs and the topic to warehouse. It returns the warehouse's disk
// channel, or none if a topic is the only input.
func (c *Collector) addWarehouse(warehouse *Warehouse) ([]ingest.Channel, error) {
	destination := Destination{Name: WarehouseName, Open: warehouse.Open}
	channelDirectory := c.config.Data.JoinPath("channel")
	_, statErr := os.Stat(channelDirectory)
	if errors.Is(statErr, fs.ErrNotExist) && c.config.Logs.IsEmpty() && c.config.OpenSyslog == nil {
		return nil, c.addTopicConsumer(destination, warehouse.ID)
	}
	// Rewinding to the committed ranges rereads the lines of a corrupt or lost channel.
	cursor := &ledger.Cursor{Ledger: c.ledger, Name: "run"}
	cursor.RewindTo(warehouse.CommittedRanges)
	channel, err := c.addOutput(destination.Name, destination, c.newDiskChannelOpener(channelDirectory))
	if err != nil {
		return nil, err
	}
	if err := c.addFileInputs("", cursor, destination, channel); err != nil {
		return nil, err
	}
	return []ingest.Channel{channel}, c.addTopicConsumer(destination, warehouse.ID)
}

// newDiskChannelOpener returns an opener of a channel in directory. The channel leaves the
// reserve of its file system free, since nginx may log to the same one.
func (c *Collector) newDiskChannelOpener(directory string) channelOpener {
	return func(ingest.Env) (ingest.Channel, error) {
		space, err := durable.MeasureSpace(string(c.config.Data))
		if err != nil {
			return nil, err
		}
		config := ingest.NewDefaultConfig[disk.Config]()
		config.Directory, config.MinFreeBytes = directory, space.Reserve()
		return disk.New(config)
	}
}

// addOutput adds a channel, and a sink that drains it into destination.
func (c *Collector) addOutput(name string, destination Destination, openChannel channelOpener) (ingest.Channel, error) {
	env := ingest.Env{StateDir: c.config.Data.JoinPath("ship/" + name), Logger: c.config.Logger.With("sink", name)}
	channel, err := openChannel(env)
	if err != nil {
		return nil, err
	}
	c.components = append(c.components, channel)
	sink, err := destination.Open(env)
	if err != nil {
		return nil, err
	}
	c.components = append(c.components, sink)
	c.pipeline.Channels[name] = channel
	c.pipeline.Outputs = append(c.pipeline.Outputs, ingest.Output{Name: name, Channel: channel, Sink: sink})
	return channel, nil
}

// addFileShipping sends the logs to destination. The files are its durable queue: with a
// memory channel, the cursor advances only after the destination has committed the lines.
func (c *Collector) addFileShipping(destination Destination) error {
	if c.config.Logs.IsEmpty() {
		return nil
	}
	channel, err := c.addOutput(destination.Name, destination, func(env ingest.Env) (ingest.Channel, error) {
		return memory.New(ingest.NewDefaultConfig[memory.Config](), env)
	})
	if err != nil {
		return err
	}
	return c.addFileInputs("-to-"+destination.Name, &ledger.Cursor{Ledger: c.ledger, Name: destination.Name}, destination, channel)
}

// addFileInputs adds two sources: the logs with their rotations, and the spool. They share
// cursor, so a file that is first tailed and then spooled is sent once.
func (c *Collector) addFileInputs(nameSuffix string, cursor *ledger.Cursor, destination Destination, channel ingest.Channel) error {
	config := &c.config
	if config.Logs.IsEmpty() {
		return nil
	}
	describer := &accesslog.DescriptionInterceptor{Catalog: config.Catalog, MaxBytes: destination.MaxDescriptionBytes, Logger: config.Logger}
	taildirSource, err := config.Logs.NewSource(cursor, config.Logger)
	if err != nil {
		return err
	}
	if err := c.addInput("logs"+nameSuffix, taildirSource, describer, channel); err != nil {
		return err
	}
	spoolConfig := ingest.NewDefaultConfig[file.SpooldirConfig]()
	spoolConfig.Directory, spoolConfig.OnCompletion = config.SpoolDirectory, file.KeepFile
	spoolSource, err := file.NewSpooldir(spoolConfig, cursor, config.Logger)
	if err != nil {
		return err
	}
	return c.addInput("spool"+nameSuffix, spoolSource, describer, channel)
}

func (c *Collector) addTopicConsumer(destination Destination, consumerID string) error {
	if c.config.OpenTopic == nil {
		return nil
	}
	_, err := c.addOutput("kafka-to-"+destination.Name, destination, func(env ingest.Env) (ingest.Channel, error) {
		return c.config.OpenTopic(destination.Name, consumerID, env)
	})
	return err
}

func (c *Collector) addSyslogInput(channels []ingest.Channel) error {
	if c.config.OpenSyslog == nil {
		return nil
	}
	source, err := c.config.OpenSyslog(ingest.Env{Logger: c.config.Logger})
	if err != nil {
		return err
	}
	c.components = append(c.components, source)
	return c.addInput("syslog", source, &accesslog.DescriptionInterceptor{Catalog: c.config.Catalog}, channels...)
}

// addInput adds source, with default timestamp and host headers, and then describer.
func (c *Collector) addInput(name string, source ingest.Source, describer ingest.Interceptor, channels ...ingest.Channel) error {
	timestamp, err := interceptor.NewTimestamp(interceptor.TimestampConfig{Header: "timestamp", PreserveExisting: true})
	if err != nil {
		return err
	}
	host, err := interceptor.NewHost(interceptor.HostConfig{Header: "host", PreserveExisting: true, Identifier: interceptor.Hostname})
	if err != nil {
		return err
	}
	c.pipeline.Inputs = append(c.pipeline.Inputs, ingest.Input{
		Name: name, Source: source, Interceptors: []ingest.Interceptor{timestamp, host, describer}, Channels: channels,
	})
	return nil
}
