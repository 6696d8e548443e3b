package accesslog

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"weir/etl/logformat"
	"weir/ingest"
	"weir/internal/nginxconf"
)

// description is the metadata of a log. It is shipped with the lines, so that a collector
// parses them as the web host would.
type description struct {
	Origin  string       `json:"origin,omitempty"` // the web host's label
	Site    string       `json:"site,omitempty"`   // the site of lines that name no host
	Hosts   []string     `json:"hosts,omitempty"`  // further host names of the site
	Formats []formatSpec `json:"formats,omitempty"`
	// OrAnyFormat also accepts lines that match none of Formats.
	OrAnyFormat bool `json:"any,omitempty"`
	// SiteByHost is logformat.Log.SiteByHost.
	SiteByHost map[string]string `json:"sites,omitempty"`
}

// formatSpec is a log_format, or the name of a preset.
type formatSpec struct {
	Preset   string `json:"preset,omitempty"`
	Template string `json:"template,omitempty"`
	Escape   string `json:"escape,omitempty"`
}

// parseFormatOption parses and validates a value of --log-format: a log_format, the name
// of one in conf, or the name of a preset. conf may be nil.
func parseFormatOption(value string, conf *nginxconf.Config) (spec formatSpec, err error) {
	if strings.ContainsAny(value, "$%") {
		parsed, parseErr := nginxconf.ParseLogFormat(value)
		spec, err = formatSpec{Template: parsed.Template, Escape: parsed.Escape}, parseErr
	} else {
		spec, err = findNamedFormat(strings.TrimSpace(value), conf)
	}
	if err != nil {
		return formatSpec{}, err
	}
	_, err = spec.compile()
	return spec, err
}

func findNamedFormat(name string, conf *nginxconf.Config) (formatSpec, error) {
	for _, log := range listNginxLogs(conf) {
		for _, f := range log.Formats {
			if f.Name == name {
				return formatSpec{Template: f.Template, Escape: f.Escape}, nil
			}
		}
	}
	if _, ok := logformat.CompilePreset(strings.ToLower(name)); ok {
		return formatSpec{Preset: strings.ToLower(name)}, nil
	}
	return formatSpec{}, fmt.Errorf("%q has no $variables (put it in single quotes, so that the shell does not expand them) and is none of %s",
		name, strings.Join(logformat.ListPresetNames(), ", "))
}

func (f formatSpec) compile() (*logformat.Format, error) {
	if f.Preset == "" {
		return logformat.Compile(f.Template, f.Escape)
	}
	if format, ok := logformat.CompilePreset(f.Preset); ok {
		return format, nil
	}
	return nil, fmt.Errorf("there is no preset %q", f.Preset)
}

// Log is a compiled description. The batches of one log normally share one Log.
type Log struct {
	logformat.Log
	Origin string

	path                         string // of the first file with this description
	encoded, encodedWithoutHosts string
}

func newLog(d description) *Log {
	encoded, _ := json.Marshal(d) // encoding strings cannot fail
	log := &Log{Site: d.Site, Hosts: d.Hosts, SiteByHost: d.SiteByHost, OrAnyFormat: d.OrAnyFormat, Origin: d.Origin, encoded: string(encoded)}
	d.Hosts, d.SiteByHost = nil, nil
	encoded, _ = json.Marshal(d)
	log.encodedWithoutHosts = string(encoded)
	for _, f := range d.Formats {
		if format, err := f.compile(); err == nil {
			log.Formats = append(log.Formats, format)
		}
	}
	return log
}

// DescriptionInterceptor attaches to each batch the description of its file.
type DescriptionInterceptor struct {
	Catalog *Catalog
	// MaxBytes is the destination's limit on the size of a description, or 0 for none.
	MaxBytes int
	Logger   *slog.Logger

	warnOnce sync.Once
}

// Intercept implements ingest.Interceptor. A description that exceeds MaxBytes is sent
// without its server names, which matter less than its format.
func (i *DescriptionInterceptor) Intercept(b *ingest.Batch) {
	log := i.Catalog.DescribeFile(b.File)
	b.Log = log.encoded
	if i.MaxBytes > 0 && len(b.Log) > i.MaxBytes {
		b.Log = log.encodedWithoutHosts
		i.warnOnce.Do(func() {
			i.Logger.Warn("a log has too many server names to send with each line: give them to the collectors as --own-host", "log", b.File)
		})
	}
}
