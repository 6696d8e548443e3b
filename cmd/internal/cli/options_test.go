package cli

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"weir/cmd/internal/collector"
	"weir/cmd/internal/datadir"
	"weir/internal/testutil/must"
)

// recordingCommand only receives options.
type recordingCommand struct {
	Collect CollectOptions `embed:""`
	Hadoop  HadoopOptions  `embed:""`
}

func (*recordingCommand) Run(context.Context) error { return nil }

// parseOptions parses args with configText as the config file.
func parseOptions(t *testing.T, configText string, args ...string) (recordingCommand, error) {
	configPath := filepath.Join(t.TempDir(), "weir.toml")
	must.Succeed(t, os.WriteFile(configPath, []byte(configText), 0o600))
	var commands struct {
		Globals
		Run recordingCommand `cmd:""`
	}
	err := Program{Name: "weir", Commands: &commands}.Run(t.Context(), append([]string{"run", "--config", configPath}, args...))
	return commands.Run, err
}

// buildCollectorConfig builds the configuration for args and an empty log. It opens no connection.
func buildCollectorConfig(t *testing.T, args ...string) (collector.Config, error) {
	logPath := filepath.Join(t.TempDir(), "access.log")
	must.Succeed(t, os.WriteFile(logPath, nil, 0o600))
	command := must.Get(parseOptions(t, "", append(args, logPath)...))
	return command.Collect.BuildConfig(t.Context(), datadir.Dir(t.TempDir()), command.Hadoop, slog.New(slog.DiscardHandler))
}

func TestFlagOverridesVariableOverridesConfigFile(t *testing.T) {
	t.Setenv("WEIR_ORIGIN", "variable")
	t.Setenv("WEIR_KAFKA_TOPIC", "variable")
	t.Setenv("WEIR_KAFKA_GROUP", "")
	configText := "origin = 'file'\nkafka-topic = 'file'\nkafka_group = 'file'\n"
	options := must.Get(parseOptions(t, configText, "--origin", "flag")).Collect
	actual := []string{options.Logs.Origin, options.Ship.KafkaTopic, options.Ship.KafkaGroup}
	if expected := []string{"flag", "variable", "file"}; !slices.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestConfigFileRejectsUnknownKey(t *testing.T) {
	_, err := parseOptions(t, "orign = 'web1'")
	must.FailWith(t, err, `there is no option "orign"`)
}

func TestBuildConfigAddsDestinations(t *testing.T) {
	config := must.Get(buildCollectorConfig(t, "--kafka", "broker.invalid:9092", "--hdfs", "file://"+t.TempDir(), "--syslog", "unix:/a,b"))
	if len(config.Destinations) != 2 || config.OpenSyslog == nil || config.OpenTopic != nil {
		t.Errorf("got %+v, expected two destinations, syslog and no topic", config)
	}
}

func TestBuildConfigNamesInvalidFlag(t *testing.T) {
	archiveURL := "file://" + t.TempDir()
	for expected, args := range map[string][]string{
		"--rotate: ":            {"--rotate", "often"},
		"--kafka-topic: ":       {"--kafka", "broker.invalid:9092", "--kafka-topic", "a b"},
		"--kafka-config: ":      {"--kafka", "broker.invalid:9092", "--kafka-config", filepath.Join(t.TempDir(), "missing")},
		"--hdfs: ":              {"--hdfs", "/logs"},
		"--hdfs-codec: ":        {"--hdfs", archiveURL, "--hdfs-codec", "rar"},
		"--hdfs-roll 1ms: ":     {"--hdfs", archiveURL, "--hdfs-roll", "1ms"},
		"--kerberos-principal":  {"--hdfs", archiveURL, "--kerberos-principal", "weir"},
		"--syslog localhost:x:": {"--syslog", "localhost:x"},
	} {
		_, err := buildCollectorConfig(t, args...)
		must.FailWith(t, err, expected)
	}
}

func TestHDFSConfigWithoutCodecWritesPlainLogs(t *testing.T) {
	options := ShipOptions{HDFS: "file://" + t.TempDir(), HDFSCodec: "none", HDFSRoll: time.Minute}
	config := must.Get(options.buildHDFSConfig(HadoopOptions{}.ToStorageOptions()))
	must.Succeed(t, config.Validate())
	if config.FileSuffix != ".log" || config.RollInterval != time.Minute || config.RollCount != 0 || !config.WriteSidecars {
		t.Errorf("got %+v, expected .log files with sidecars that roll every minute", config)
	}
}

func TestEachDestinationHasSeparateConsumerGroup(t *testing.T) {
	for _, c := range []struct{ configuredGroupID, destination, consumerID, expected string }{
		{"", collector.WarehouseName, "w1", "weir-w1"},
		{"", "hdfs", "hdfs", "weir-hdfs"},
		{"team", collector.WarehouseName, "w1", "team"},
		{"team", "hdfs", "hdfs", "team-hdfs"},
	} {
		if actual := getConsumerGroupID(c.configuredGroupID, c.destination, c.consumerID); actual != c.expected {
			t.Errorf("%+v: got %q", c, actual)
		}
	}
}

func TestParseDaysAcceptsOnlyPositiveCounts(t *testing.T) {
	for value, expected := range map[string]int{"": 0, "7": 7, "400d": 400} {
		if actual := must.Get(ParseDays("--retain", value)); actual != expected {
			t.Errorf("%q: got %d, expected %d", value, actual, expected)
		}
	}
	for _, value := range []string{"0d", "-1", "2w"} {
		_, err := ParseDays("--retain", value)
		must.FailWith(t, err, "--retain "+value)
	}
}
