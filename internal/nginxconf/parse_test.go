package nginxconf

import (
	"strings"
	"testing"
)

// renderBlock serializes block with every word quoted.
func renderBlock(block []directive) string {
	var b strings.Builder
	for _, d := range block {
		b.WriteString(quoteWord(d.name))
		for _, arg := range d.args {
			b.WriteString(" " + quoteWord(arg))
		}
		if len(d.block) == 0 {
			b.WriteString(";")
		} else {
			b.WriteString("{" + renderBlock(d.block) + "}")
		}
	}
	return b.String()
}

var parseCases = map[string]string{
	"\uFEFFa b;\r\n# c {\r\nd{e;}":        `'a' 'b';'d'{'e';}`,
	`a b#c d}e f"g ${h}i \;;`:             `'a' 'b#c' 'd}e' 'f"g' '${h}i' '\\;';`,
	`if ($a = "}") { b; }`:                `'if' '($a' '=' '}' ')'{'b';}`,
	`map $a $b { "" 0; "~^a{2}" 1; }`:     `'map' '$a' '$b'{'' '0';'~^a{2}' '1';}`,
	`set_by_lua_block $a { return 1 } b;`: `'set_by_lua_block' '$a';'b';`,
	"log_by_lua_block { t = {#x, '}', \"\\\"}\"} -- it's }\n s = [==[ ]] } ]==] --[[ }\n ' ]] } b;": `'log_by_lua_block';'b';`,
}

func TestParseFileHandlesValidAndInvalidSyntax(t *testing.T) {
	for text, expected := range parseCases {
		if block, err := parseFile("f", text); err != nil || renderBlock(block) != expected {
			t.Errorf("%s\ngot      %s, %v\nexpected %s", text, renderBlock(block), err, expected)
		}
	}
	for text, expected := range map[string]string{
		"a;\nb":                      `f:2: "b" lacks`,
		"a {\nb;\n":                  "f:3: the file ends",
		"a;\n}":                      `f:2: unexpected "}"`,
		"\na 'b;\n\n":                "f:2: a quote",
		"a_by_lua_block { --[[ }":    "Lua block",
		strings.Repeat("a {", 1<<20): "too deeply",
	} {
		if _, err := parseFile("f", text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.30q: got %v, expected %s", text, err, expected)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range parseCases {
		f.Add(text)
	}
	for _, c := range selectionCases {
		f.Add(buildSelectionConf(c.http))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		block, err := parseFile("f", text)
		if err != nil {
			return
		}
		if !strings.Contains(text, "_by_lua_block") {
			if reparsed, err := parseFile("f", renderBlock(block)); err != nil || renderBlock(reparsed) != renderBlock(block) {
				t.Fatalf("%s reads back as %s, %v", renderBlock(block), renderBlock(reparsed), err)
			}
		}
		if strings.Contains(text, "include") { // it would read files outside the test
			return
		}
		diagnostics := &diagnosticList{seen: map[string]bool{}}
		block, err = (&loader{diagnostics: diagnostics}).expandIncludes(block)
		if err != nil {
			return
		}
		s, err := analyzeConfig(block, &pathResolver{confPath: dir + "/nginx.conf", diagnostics: diagnostics, getBuildPaths: func() *buildPaths { return nil }}, diagnostics)
		if err != nil {
			return
		}
		selectedPaths := map[string]bool{}
		for _, log := range s.selectLogs() {
			selectedPaths[log.Path] = true
		}
		for _, sc := range s.scopes {
			covered := len(sc.outputs) == 0
			for _, w := range sc.outputs {
				covered = covered || selectedPaths[w.file.path]
			}
			if !covered {
				t.Fatalf("no log is read for %s", sc.label)
			}
		}
	})
}
