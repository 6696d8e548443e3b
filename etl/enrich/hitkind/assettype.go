package hitkind

import "strings"

// The types of asset that show how a client behaves.
const (
	StyleAsset  = "style"
	ScriptAsset = "script"
	ImageAsset  = "image"
	IconAsset   = "icon"   // a site's icon, which browsers request for bookmarks and tabs too
	RobotsAsset = "robots" // robots.txt or a sitemap, which only crawlers read
)

// GetAssetType returns the type of the file at path, or "" if it has none of the types.
func GetAssetType(path string) string {
	name := path[strings.LastIndexByte(path, '/')+1:]
	switch {
	case strings.HasPrefix(name, "favicon"), strings.HasPrefix(name, "apple-touch-icon"):
		return IconAsset
	case path == "/robots.txt", strings.Contains(name, "sitemap") && strings.HasSuffix(name, ".xml"):
		return RobotsAsset
	}
	switch _, extension, _ := strings.CutLast(name, "."); extension {
	case "css":
		return StyleAsset
	case "js", "mjs":
		return ScriptAsset
	case "png", "jpg", "jpeg", "gif", "webp", "avif", "svg":
		return ImageAsset
	}
	return ""
}

// IsPageAboutFile reports whether path, which ends like a file's name, follows a convention of
// wikis or code browsers for a page: /wiki/TITLE, a namespace such as File:, or /blob/REVISION/PATH.
func IsPageAboutFile(path string) bool {
	directory, name, _ := strings.CutLast(path, "/")
	_, revisionAndDirectory, isBlob := strings.Cut(directory, "/blob/")
	return directory == "/wiki" && !strings.HasPrefix(name, "favicon") || strings.HasPrefix(name, "File:") || isBlob && revisionAndDirectory != ""
}
