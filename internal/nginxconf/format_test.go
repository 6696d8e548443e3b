package nginxconf

import (
	"strings"
	"testing"
)

var formatCases = map[string]LogFormat{
	"log_format  main  '$a - '\r\n   # why; \"\r\n  '\"$b\"';\r\n":        {"main", "default", `$a - "$b"`},
	"\uFEFF# ours\nlog_format j escape=json '{' '\"a\":\"$a\"' '}' # end": {"j", "json", `{"a":"$a"}`},
	`log_format t escape=none "$a\t\"$b\" \\ \x22 \'";`:                   {"t", "none", "$a\t\"$b\" \\ \\x22 '"},
	`log_format u $a|${b}c#d;`:                                            {"u", "default", "$a|${b}c#d"},
	"log_format m '$a';\naccess_log /l/a.log m;":                          {"m", "default", "$a"},
	"http { sendfile on; log_format m '$a'; server { access_log a m":      {"m", "default", "$a"},
	"} # log_format old '$b';\nlog_format m '$a'; }":                      {"m", "default", "$a"},
	`main '$a ' '$b';`:         {"main", "default", "$a $b"},
	`escape=json '{"a":"$a"}'`: {"", "json", `{"a":"$a"}`},
	`'$a "$b" ' '$c';`:         {Template: `$a "$b" $c`},
	"'$a'\n'$b'":               {Template: "$a$b"},
	`"$a \"$b\""`:              {Template: `$a "$b"`},
	`"$a $b " "$c"`:            {Template: "$a $b $c"},
	`"{" "\"a\":$a" "}"`:       {Template: `{"a":$a}`},
	`$a\t$b\t"$c"`:             {Template: "$a\t$b\t\"$c\""},
	`$a \"$b\"`:                {Template: `$a "$b"`},
}

// bareTemplates must parse to themselves.
var bareTemplates = []string{
	`$a - [$b] "$c"`, `"$a" "$b"`, `"$a" "[$b]" "$c $d"`, `"$a" - [$b] "$c"`, `"$a","$b"`, `"$a";"$b";`, `"$a" $b "$c"`,
	`$a;$b;`, `{"a":"$a","b":{"c":$c}}`, `{ "a": "$a" }`, `web "$a" "$b"`, `a=$a b='$b'`, `'$a'|'$b'`, ` $a #$b `, `$a "$b`,
}

func TestParseLogFormatAcceptsDirectivesAndTemplates(t *testing.T) {
	assertFormat := func(text string, expected LogFormat) {
		if got, err := ParseLogFormat(text); got != expected || err != nil {
			t.Errorf("%s\ngot      %q, %v\nexpected %q", text, got, err, expected)
		}
	}
	for text, expected := range formatCases {
		assertFormat(text, expected)
	}
	for _, text := range bareTemplates {
		assertFormat(text, LogFormat{Template: text})
		assertFormat(text+"\r\n", LogFormat{Template: text})
	}
}

func TestParseLogFormatRejectsInvalidInput(t *testing.T) {
	for text, expectedText := range map[string]string{
		"":                                       "no variable",
		` - [] ""`:                               "no variable",
		"log_format main;":                       "needs a name",
		"log_format '$a';":                       "needs a name",
		"log_format m '$a":                       "never closed",
		"'$a ' '$b":                              "never closed",
		"log_format m escape=xml '$a';":          "unknown escape",
		"log_format a '$a'; log_format b '$b';":  "one log_format",
		"#log_format m '$a';":                    "commented out",
		"log_format m '$a'\naccess_log a m;":     "lacks its",
		"$a\n$b":                                 "one line",
		"log_format m '$a''$b';":                 "closing quote",
		"log_format m '$a' { access_log off; } ": "unexpected",
	} {
		if _, err := ParseLogFormat(text); err == nil || !strings.Contains(err.Error(), expectedText) {
			t.Errorf("%q: got %v, expected %q", text, err, expectedText)
		}
	}
}

func quoteWord(s string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s) + "'"
}

func FuzzParseLogFormat(f *testing.F) {
	for text := range formatCases {
		f.Add(text)
	}
	for _, text := range bareTemplates {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseLogFormat(text)
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Fatalf("the error has several lines: %v", err)
			}
			return
		}
		reparsed, err := ParseLogFormat("log_format f escape=none " + quoteWord(got.Template) + ";")
		if err != nil || reparsed.Template != got.Template {
			t.Fatalf("%q as a directive gives %q, %v", got.Template, reparsed.Template, err)
		}
	})
}
