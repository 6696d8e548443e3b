package dashboard

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"strings"
	"time"

	"weir/analytics"
)

// pageData is the data of the template web/page.html. The served page links to its assets and fetches
// its views. A standalone report inlines the assets and one view.
type pageData struct {
	Licenses string

	StyleURL   string
	ScriptURLs []string

	ContentSecurityPolicy string
	Style                 template.CSS
	Scripts               []template.JS
	View                  *view
}

func (p pageData) render(w io.Writer) error {
	parsedTemplate, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return err
	}
	p.Licenses = licenses
	return parsedTemplate.Execute(w, p)
}

// WriteHTML writes report, which should contain all tables, as a standalone HTML page that needs no
// network.
func WriteHTML(w io.Writer, report *analytics.Report) error {
	bundle, err := loadAssets()
	if err != nil {
		return err
	}
	page := pageData{Style: template.CSS(bundle.stylesheet.content), View: new(newStandaloneView(report))}
	var scriptHashes []string
	for _, script := range bundle.scripts {
		page.Scripts = append(page.Scripts, template.JS(script.content))
		scriptHashes = append(scriptHashes, script.computeCSPHash())
	}
	page.ContentSecurityPolicy = fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'",
		strings.Join(scriptHashes, " "), bundle.stylesheet.computeCSPHash())
	return page.render(w)
}

// computeCSPHash returns the content security policy hash source that allows the asset inline.
func (a asset) computeCSPHash() string {
	sum := sha256.Sum256([]byte(a.content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// registerPageRoutes registers the handlers of the page and its assets on mux.
func registerPageRoutes(mux *http.ServeMux) error {
	bundle, err := loadAssets()
	if err != nil {
		return err
	}
	page := pageData{StyleURL: bundle.stylesheet.registerRoute(mux)}
	for _, script := range bundle.scripts {
		page.ScriptURLs = append(page.ScriptURLs, script.registerRoute(mux))
	}
	var html bytes.Buffer
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "index.html", time.Time{}, bytes.NewReader(html.Bytes()))
	})
	return page.render(&html)
}

// registerRoute registers the asset's handler on mux and returns its relative URL. The URL contains a
// hash of the content, so browsers may cache the response indefinitely.
func (a asset) registerRoute(mux *http.ServeMux) string {
	sum := sha256.Sum256([]byte(a.content))
	url := fmt.Sprintf("assets/%x/%s", sum[:6], a.name)
	mux.HandleFunc("GET /"+url, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
		http.ServeContent(w, r, a.name, time.Time{}, strings.NewReader(a.content))
	})
	return url
}
