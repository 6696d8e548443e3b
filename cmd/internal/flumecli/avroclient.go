package flumecli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"weir/cmd/internal/cli"
	"weir/ingest"
	"weir/ingest/avrorpc"
	"weir/ingest/sink/group"
)

const avroClientUsage = `avro-client -H HOST -p PORT [-F FILE | --dirname DIR] [flags]

Send each line of a file, a directory or standard input to an avro source, as an event.`

// sentSuffix marks a file of --dirname as sent. Flume's client uses flumeSentSuffix.
const sentSuffix, flumeSentSuffix = ".COMPLETED", "fileSuffix"

// maxHostPenalty is the maximum time for which one of several hosts is skipped after a failure.
const maxHostPenalty = 30 * time.Second

var avroClientFlags = []flumeFlag{
	{"H", "host", "HOST", "The source's host."},
	{"p", "port", "PORT", "Its port."},
	{"P", "rpcProps", "FILE", "Properties with hosts = h1, hosts.h1 = HOST:PORT, client.type and the avro sink's keys."},
	{"F", "filename", "FILE", "The file to send."},
	{"", "dirname", "DIR", "Send the files in this directory, and rename each to NAME" + sentSuffix + "."},
	{"R", "headerFile", "FILE", "Properties that are the headers of every event."},
}

type avroClientCommand struct {
	Args []string `arg:"" optional:""`
}

func (c *avroClientCommand) Run(ctx context.Context) error {
	args, err := readFlumeArgs(c.Args, avroClientUsage, avroClientFlags)
	if err != nil {
		return err
	}
	if err := args.applyEnvironment(); err != nil {
		return err
	}
	headers, err := cli.ReadProperties(args.getLastValue("headerFile"))
	if err != nil {
		return err
	}
	sink, err := openAvroSink(args)
	if err != nil {
		return err
	}
	send := func(r io.Reader) error { return avrorpc.SendLines(ctx, sink, r, headers) }
	switch {
	case args.hasFlag("filename") && args.hasFlag("dirname"):
		return errors.New("give --filename or --dirname, not both")
	case args.hasFlag("filename"):
		return sendFile(args.getLastValue("filename"), send)
	case args.hasFlag("dirname"):
		return sendDirectory(args.getLastValue("dirname"), send)
	default:
		return send(os.Stdin)
	}
}

// rpcClientSettings are the keys of --rpcProps that select hosts.
type rpcClientSettings struct {
	Type      string            `key:"client.type" default:"default" oneof:"default default_failover default_loadbalance"`
	Hosts     []string          `key:"hosts"`
	Addresses ingest.Properties `key:"hosts."`
	Selector  string            `key:"host-selector" default:"round_robin" oneof:"round_robin random"`
}

// openAvroSink returns a sink for the host or the group of hosts that args select. Its
// connections are closed at process exit.
func openAvroSink(args flumeArgs) (ingest.Sink, error) {
	path := args.getLastValue("rpcProps")
	properties, err := cli.ReadProperties(path)
	if err != nil {
		return nil, err
	}
	var client rpcClientSettings
	if err := properties.Decode(&client); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(client.Hosts) == 0 {
		host, port := args.getLastValue("host"), args.getLastValue("port")
		if host == "" || port == "" {
			return nil, errors.New("name the avro source with -H HOST and -p PORT")
		}
		return openHostSink(properties, net.JoinHostPort(strings.Trim(host, "[]"), port))
	}
	var members []group.Member
	for _, name := range client.Hosts {
		if _, _, err := net.SplitHostPort(client.Addresses[name]); err != nil {
			return nil, fmt.Errorf("%s: hosts.%s must be HOST:PORT", path, name)
		}
		sink, err := openHostSink(properties, ingest.TrimValue(client.Addresses[name]))
		if err != nil || client.Type == "default" || len(client.Hosts) == 1 { // as in Flume, the default type uses only the first host
			return sink, err
		}
		members = append(members, group.Member{Name: name, Sink: sink})
	}
	if client.Type == "default_failover" {
		return group.NewFailover(group.FailoverConfig{MaxPenalty: maxHostPenalty}, members, cli.NewLogger())
	}
	config := group.LoadBalanceConfig{Strategy: group.RoundRobin, MaxPenalty: maxHostPenalty}
	if client.Selector == "random" {
		config.Strategy = group.Random
	}
	return group.NewLoadBalancer(config, members, cli.NewLogger())
}

func openHostSink(rpcProperties ingest.Properties, address string) (ingest.Sink, error) {
	config, err := avrorpc.ParseSinkProperties(rpcProperties, address)
	if err != nil {
		return nil, err
	}
	return avrorpc.NewSink(config)
}

func sendFile(path string, send func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return send(file)
}

func sendDirectory(dir string, send func(io.Reader) error) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if entry.IsDir() || strings.HasPrefix(name, ".") || strings.HasSuffix(name, sentSuffix) || strings.HasSuffix(name, flumeSentSuffix) {
			continue
		}
		if _, err := os.Lstat(path + sentSuffix); err == nil {
			return fmt.Errorf("%s already exists, so %s cannot be marked as sent: move it", path+sentSuffix, name)
		}
		if err := sendFile(path, send); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if err := os.Rename(path, path+sentSuffix); err != nil {
			return err
		}
	}
	return err
}
