package dashboard

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
)

//go:generate go run ./internal/genassets

var (
	//go:embed thirdparty/echarts.min.js
	echartsScript string
	//go:embed thirdparty/maps.js
	mapsScript string
	//go:embed thirdparty/LICENSES.txt
	licenses string
	//go:embed web/page.html
	pageTemplate string
	//go:embed web/*.js web/*.css
	webFiles embed.FS
)

// assetBundle holds the page's style sheet and scripts.
type assetBundle struct {
	stylesheet asset
	scripts    []asset // in execution order
}

type asset struct{ name, content string }

func loadAssets() (assetBundle, error) {
	script, err := bundleModules(webFiles, "web/", "main.js")
	if err != nil {
		return assetBundle{}, err
	}
	var stylesheet strings.Builder
	for _, name := range []string{"base.css", "layout.css", "panels.css", "classification.css"} {
		content, err := webFiles.ReadFile("web/" + name)
		if err != nil {
			return assetBundle{}, err
		}
		stylesheet.Write(content)
	}
	return assetBundle{
		stylesheet: asset{"weir.css", stylesheet.String()},
		scripts:    []asset{{"echarts.js", echartsScript}, {"maps.js", mapsScript}, {"weir.js", script}},
	}, nil
}

// bundleModules concatenates entryModule and its transitive imports into one script, in dependency
// order, because a page opened from a file: URL cannot load ES modules. The modules share one scope in
// the result, so their top-level names must be unique.
func bundleModules(files fs.FS, directory, entryModule string) (string, error) {
	importPattern := regexp.MustCompile(`^import \{[^}]*\} from "\./(.+)";\n$`)
	var script strings.Builder
	visited := map[string]bool{}
	var appendModule func(name string) error
	appendModule = func(name string) error {
		if visited[name] {
			return nil
		}
		visited[name] = true
		source, err := fs.ReadFile(files, directory+name)
		if err != nil {
			return fmt.Errorf("read dashboard module: %w", err)
		}
		for line := range strings.Lines(string(source)) {
			match := importPattern.FindStringSubmatch(line)
			if match == nil {
				script.WriteString(strings.TrimPrefix(line, "export "))
				continue
			}
			if err := appendModule(match[1]); err != nil {
				return err
			}
		}
		return nil
	}
	err := appendModule(entryModule)
	return script.String(), err
}
