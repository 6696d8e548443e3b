package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"weir/cmd/internal/datadir"
	"weir/cmd/internal/doctor"
	"weir/internal/proxy"
	"weir/internal/storage"
)

// Doctor holds the checks of the doctor command that weir and weir-agent share.
type Doctor struct {
	doctor.Report
	Dir datadir.Dir
	// Servers are probed by FinishChecks.
	Servers []doctor.Server
	// TrustedProxies is nil if the program has no rules, or they are invalid.
	TrustedProxies *proxy.Trust

	program string
}

// NewDoctor prints the version and checks the config file. A root process first drops to
// the privileges of the service.
func NewDoctor(program string, file ConfigFile, data DataOption) (*Doctor, error) {
	dir, err := data.Resolve()
	if err != nil {
		return nil, err
	}
	if err := dropToServiceUser(dir); err != nil {
		return nil, err
	}
	d := &Doctor{Output: os.Stdout, Dir: dir, program: program}
	d.PrintOK("version", "%s %s", program, getVersion())
	d.checkConfigFile(file)
	return d, nil
}

func (d *Doctor) checkConfigFile(file ConfigFile) {
	info, err := os.Stat(file.Path)
	switch {
	case file.Path == "" && file.SkippedPath != "":
		d.PrintWarning("config", "%s is not readable by this user: to check the service, run sudo %s doctor", file.SkippedPath, d.program)
	case file.Path == "":
		d.PrintOK("config", "there is no config file")
	case file.Path == getSystemConfigPath(d.program+".toml") && !isReadable(file.Path):
		d.PrintFailure("config", fmt.Errorf("the service cannot read %[1]s: run chown root:%[2]s %[1]s && chmod 640 %[1]s", file.Path, doctor.ServiceUser))
	case err == nil && file.HasSecret && info.Mode()&0o004 != 0:
		d.PrintWarning("config", "%[1]s contains a secret, and is world-readable: run chmod o-r %[1]s", file.Path)
	default:
		d.PrintOK("config", "%s", file.Path)
	}
}

// CheckCollection checks the logs, the rotation and the disks of run, and adds its destinations to d.Servers.
func (d *Doctor) CheckCollection(ctx context.Context, o CollectOptions, hadoop HadoopOptions) {
	c, err := o.BuildConfig(ctx, d.Dir, hadoop, slog.New(slog.DiscardHandler))
	d.CheckError("setup", err)
	disks := []string{string(d.Dir), c.SpoolDirectory}
	if c.Catalog != nil {
		d.CheckLogs(c.Logs, c.Catalog)
		if d.TrustedProxies != nil {
			d.CheckProxies(c.Logs, c.Catalog, *d.TrustedProxies)
		}
		d.CheckRotation(c, d.program)
		for _, log := range c.Logs.Paths {
			disks = append(disks, filepath.Dir(log))
		}
	}
	d.CheckDisks(disks...)
	client, warnings, err := o.Ship.buildKafkaClientConfig()
	if err == nil && o.Ship.usesKafka() {
		for _, warning := range warnings {
			d.PrintWarning("kafka", "%s: %v", o.Ship.KafkaConfig, warning)
		}
		d.Servers = append(d.Servers, doctor.NewKafkaServer(client, o.Ship.KafkaTopic))
	}
	// Only the directory before the first escape is the same for all files.
	if rootURL, _, hasEscape := strings.Cut(o.Ship.HDFS, "%"); storage.IsURL(rootURL) {
		if hasEscape {
			rootURL = rootURL[:strings.LastIndex(rootURL, "/")+1]
		}
		d.Servers = append(d.Servers, doctor.NewStorageServer("--hdfs", rootURL, hadoop.ToStorageOptions()))
	}
}

// FinishChecks probes d.Servers, and returns an error if any check has failed.
func (d *Doctor) FinishChecks(ctx context.Context) error {
	d.CheckServers(ctx, d.Servers)
	return d.Err()
}
