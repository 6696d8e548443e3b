package logformat

import (
	"slices"
	"strings"
)

// A FormatDescription tells a user how weir reads lines whose format was not specified.
type FormatDescription struct {
	// Template is the format, in the syntax that Compile accepts. It is "" for JSON, whose keys may vary.
	Template string
	// UsedKeys has the form `status from "code"` for each key of a JSON line that supplies a field.
	UsedKeys []string
	// Preset is the name of the equivalent preset, or "".
	Preset string
	// UnusedColumns are the variables of Template, or the quoted JSON keys, that supply no field.
	UnusedColumns []string
	// Ambiguities describe the fields for which the lines identify no single column.
	Ambiguities []string
	// IsRefused is set if every hit needs such a field, so that the lines are rejected.
	IsRefused bool

	sampleSize int
}

// Summarize returns a sentence about d's ambiguities, if any, and its unused columns.
func (d FormatDescription) Summarize() string {
	summary := "the format is inferred"
	switch {
	case len(d.Ambiguities) > 0:
		summary = "the inferred format is ambiguous: " + strings.Join(d.Ambiguities, "; ")
		if d.IsRefused {
			summary += ", so the lines are rejected"
		}
		return summary + "; specify the format with --log-format or --nginx-conf"
	case d.Template == "":
		summary = "the format is JSON, with " + strings.Join(d.UsedKeys, ", ")
		if len(d.UnusedColumns) > 0 {
			summary += "; its unused keys are " + strings.Join(d.UnusedColumns, ", ")
		}
	case d.Preset != "":
		return "the format is the preset " + d.Preset
	case len(d.UnusedColumns) > 0:
		summary += ", and its unused columns are " + strings.Join(d.UnusedColumns, ", ")
	}
	return summary
}

// FormatDirective returns d.Template as a log_format directive, or "" for JSON.
func (d FormatDescription) FormatDirective() string {
	if d.Template == "" {
		return ""
	}
	return "log_format inferred '" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\t", `\t`).Replace(d.Template) + "';"
}

// DescribeFormats returns the formats that the parsers of log have inferred and used, the oldest
// first and JSON last. It omits a format of one or two lines among many, unless it has an ambiguity.
func (log *Log) DescribeFormats() (descriptions []FormatDescription) {
	const minSampleSize = 3
	formats := log.inferred.listFormats()
	hasManyLines := slices.ContainsFunc(formats, func(f *inferredFormat) bool { return !f.isProvisional() })
	for _, f := range slices.Backward(formats) {
		d := f.description
		isRare := hasManyLines && f.isProvisional() && d.sampleSize < minSampleSize
		if f.isUsed.Load() && (!isRare || len(d.Ambiguities) > 0) {
			d.Preset = findPresetName(d.Template)
			descriptions = append(descriptions, d)
		}
	}
	if d := log.inferred.jsonDescription.Load(); d != nil {
		descriptions = append(descriptions, *d)
	}
	return descriptions
}

func findPresetName(template string) string {
	for name, preset := range presets {
		if preset.template == template {
			return name
		}
	}
	return ""
}
