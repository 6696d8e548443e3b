package hitkind

import (
	"strings"
	"testing"
)

func TestGetAssetType(t *testing.T) {
	for expected, paths := range map[string]string{
		StyleAsset:  "/site.css /a/b.min.css",
		ScriptAsset: "/app.js /_next/static/chunk.mjs /sitemap.js",
		IconAsset:   "/favicon.ico /static/favicon-32x32.png /apple-touch-icon.png /apple-touch-icon-precomposed.png",
		RobotsAsset: "/robots.txt /sitemap.xml /blog/post-sitemap2.xml /sitemap_index.xml",
		"":          "/ * /data.json /app.js.map /site.css/ /favicon/logo.txt /docs/robots.txt /sitemap /sitemap.html /sitemap/feed.xml",
	} {
		for path := range strings.FieldsSeq(paths) {
			if actual := GetAssetType(path); actual != expected {
				t.Errorf("%s: got %q, expected %q", path, actual, expected)
			}
		}
	}
	if actual := GetAssetType(""); actual != "" {
		t.Errorf("the empty path: got %q", actual)
	}
}
