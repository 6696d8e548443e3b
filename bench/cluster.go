package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"weir/internal/traffic"
)

type clusterBench struct {
	Lines int `default:"3000000" help:"Lines in the log."`

	*harness                  `kong:"-"`
	broker, hdfs, conf, spark string
	topic, warehouse          string // the ones written most recently
}

func (c *clusterBench) Run(b *harness) error {
	servers, err := b.readServerEnvironment()
	if err != nil {
		return err
	}
	c.harness, c.broker, c.spark = b, servers["KAFKA_BROKER"], "spark://"+servers["SPARK_CONNECT"]
	c.hdfs, c.conf = "hdfs://"+servers["HDFS_NAMENODE"]+"/bench/", servers["HDFS_CONF_DIR"]
	if _, err := b.writeLog(b.newTrafficConfig(c.Lines, 1), traffic.Hit.AppendCombined); err != nil {
		return err
	}
	steps := []candidate{
		{name: "Kafka's `kafka-producer-perf-test`", measure: func() (resourceUsage, error) { return c.runProducerPerfTest() }},
		{name: "The same, tuned", measure: func() (resourceUsage, error) {
			return c.runProducerPerfTest("linger.ms=10", "batch.size=1000000", "compression.type=snappy")
		}},
		{name: "`weir-agent run --kafka`", measure: c.shipToKafka},
		{name: "`hdfs dfs -put`", measure: func() (resourceUsage, error) {
			return b.measureCommand(b.Servers, "run", "dfs", "-put", "access.log", c.hdfs[:len(c.hdfs)-1]+rand.Text())
		}},
		{name: "`weir-agent run --hdfs`", measure: func() (resourceUsage, error) { return c.shipToHDFS() }},
		{name: "The same, `--hdfs-codec zstd`", measure: func() (resourceUsage, error) { return c.shipToHDFS("--hdfs-codec", "zstd") }},
		{name: "The same, `--hdfs-codec none`", measure: func() (resourceUsage, error) { return c.shipToHDFS("--hdfs-codec", "none") }},
		{name: "A collector, from Kafka to a warehouse on HDFS", measure: c.runCollector},
		{name: "`weir report` on that, by DuckDB", measure: func() (resourceUsage, error) { return c.runReport("duckdb") }},
		{name: "`weir report` on that, by Spark", measure: func() (resourceUsage, error) { return c.runReport(c.spark) }},
	}
	// The first round warms up the servers' JVMs.
	if err := b.measureInterleaved(slices.Clone(steps), 1); err != nil {
		return err
	}
	if err := b.measureInterleaved(steps, b.Runs); err != nil {
		return err
	}
	fmt.Printf("| %s lines | Lines/s | Seconds | Client's CPU seconds | Peak MB |\n|---|---:|---:|---:|---:|\n", humanize.Comma(int64(c.Lines)))
	for _, s := range steps {
		usage := findMedian(s.measurements)
		fmt.Printf("| %s | %s | %.1f | %.1f | %d |\n", s.name, formatLineRate(c.Lines, usage.wall), usage.wall.Seconds(), usage.cpu.Seconds(), usage.peakMB)
	}
	return nil
}

func (c *clusterBench) createTopic() error {
	c.topic = rand.Text()
	_, err := c.measureCommand(c.Servers, "run", "kafka-topics", "--bootstrap-server", c.broker, "--create", "--topic", c.topic, "--partitions", "1")
	return err
}

var perfTestRate = regexp.MustCompile(`([\d.]+) records/sec.*99\.9th`)

// runProducerPerfTest uses the rate that the tool reports, which excludes loading its payload file.
func (c *clusterBench) runProducerPerfTest(settings ...string) (resourceUsage, error) {
	// The tool loads the payload file into memory and picks lines at random, so it gets a sample.
	if _, err := c.measureCommand("sh", "-c", "head -n 200000 access.log >sample.log"); err != nil {
		return resourceUsage{}, err
	}
	if err := c.createTopic(); err != nil {
		return resourceUsage{}, err
	}
	cmd := c.newCommand(slices.Concat([]string{
		c.Servers, "run", "kafka-producer-perf-test", "--topic", c.topic, "--num-records", fmt.Sprint(c.Lines), "--throughput", "-1",
		"--payload-file", "sample.log", "--producer-props", "bootstrap.servers=" + c.broker, "acks=all",
	}, settings)...)
	out, err := cmd.CombinedOutput()
	match := perfTestRate.FindSubmatch(out)
	if err != nil || match == nil {
		return resourceUsage{}, errors.Join(err, fmt.Errorf("no rate in %s", out))
	}
	rate, err := strconv.ParseFloat(string(match[1]), 64)
	return getResourceUsage(cmd.ProcessState, time.Duration(float64(c.Lines)/rate*float64(time.Second))), err
}

func (c *clusterBench) shipToKafka() (resourceUsage, error) {
	if err := c.createTopic(); err != nil {
		return resourceUsage{}, err
	}
	return c.measureAgent("kafka", "--kafka", c.broker, "--kafka-topic", c.topic)
}

func (c *clusterBench) shipToHDFS(args ...string) (resourceUsage, error) {
	usage, err := c.measureAgent("hdfs", append(args, "--hadoop-conf", c.conf, "--hdfs", c.hdfs+rand.Text())...)
	if staged, _ := getDirectorySize(filepath.Join(c.dir, "data/ship")); staged > 1<<20 {
		err = errors.Join(err, fmt.Errorf("the agent stopped with %d staged bytes that were not uploaded to HDFS", staged))
	}
	return usage, err
}

// measureAgent times an agent from its start until it has delivered the log and stopped.
func (c *clusterBench) measureAgent(sink string, args ...string) (resourceUsage, error) {
	start := time.Now()
	agent, err := c.startProcess(append([]string{c.Agent, "run", "access.log", "--monitor", monitorIP + ":0"}, args...)...)
	if err != nil {
		return resourceUsage{}, err
	}
	monitor, err := agent.waitForListener(monitorIP)
	if err != nil {
		return agent.stop(), err
	}
	delivered := regexp.MustCompile(`weir_lines_out_total\{sink="` + sink + `"\} (\S+)`)
	err = agent.waitUntil(func() bool {
		time.Sleep(40 * time.Millisecond) // limits the CPU time that polling costs the agent
		metrics, _ := fetchURL("http://" + monitor.String() + "/metrics")
		match := delivered.FindSubmatch(metrics)
		if match == nil {
			return false
		}
		lines, _ := strconv.ParseFloat(string(match[1]), 64)
		return int(lines) >= c.Lines
	})
	usage := agent.stop()
	usage.wall = time.Since(start)
	return usage, err
}

func (c *clusterBench) runCollector() (resourceUsage, error) {
	c.warehouse = c.hdfs + rand.Text()
	return c.measureBacklog(c.Lines, "--from-kafka", c.broker, "--kafka-topic", c.topic, "--kafka-group", c.topic, "--hadoop-conf", c.conf, "--warehouse", c.warehouse)
}

func (c *clusterBench) runReport(engine string) (resourceUsage, error) {
	return c.measureCommand(c.Weir, "report", "-o", "r.html", "--hadoop-conf", c.conf, "--warehouse", c.warehouse, "--engine", engine)
}
