package hdfs

import (
	"errors"
	"strings"
	"testing"

	"weir/ingest"
)

func TestSettingsErrorsNameTheirKey(t *testing.T) {
	for settings, expected := range map[string]string{
		"":                                       "",
		"path=/on/default/%Y":                    "",
		"codeC=gzip fileType=datastream":         "hdfs.codeC",
		"fileType=CompressedStream":              "hdfs.fileType",
		"round=true roundValue=61":               "hdfs.roundValue",
		"path=s3a://bucket/x":                    "hdfs.path",
		"path=hdfs://%{host}/x":                  "hdfs.path",
		"filePrefix=%[nobody]":                   "hdfs.filePrefix",
		"fileSuffix=/../x":                       "hdfs.fileSuffix",
		"inUseSuffix=" + strings.Repeat("x", 36): "hdfs.fileSuffix",
		"kerberosKeytab=/k":                      "hdfs.kerberosPrincipal",
		"round=true roundUnit=day":               "warning hdfs.roundUnit",
		"timeZone=Mars":                          "warning hdfs.timeZone",
		"rollInterval=0":                         "warning hdfs.rollInterval",
	} {
		p := ingest.Properties{"hdfs.path": "hdfs://namenode.invalid/logs"}
		for setting := range strings.FieldsSeq(settings) {
			key, value, _ := strings.Cut(setting, "=")
			p["hdfs."+key] = value
		}
		var s Settings
		var got string
		err := p.Decode(&s)
		if err == nil {
			err = errors.Join(s.Warnings()...)
			if err != nil {
				got = "warning "
			}
		}
		if settingErr, ok := errors.AsType[*ingest.SettingError](err); ok {
			got += settingErr.Key
		}
		if got != expected {
			t.Errorf("%s: got %q (%v), expected %q", settings, got, err, expected)
		}
	}
}
