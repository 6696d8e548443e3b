package cli

import (
	"runtime/debug"
	"strings"
)

// releaseVersion is the version of the latest release. Its Git tag has the prefix v.
const releaseVersion = "0.1.0"

// getVersion returns releaseVersion, followed for a build of any other commit by that
// commit's time and hash. dpkg and rpm sort these versions chronologically.
func getVersion() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "v"+releaseVersion {
		return releaseVersion
	}
	vcs := map[string]string{}
	for _, setting := range info.Settings {
		vcs[setting.Key] = setting.Value
	}
	revision := vcs["vcs.revision"]
	if revision == "" {
		return releaseVersion
	}
	version := releaseVersion + "+" + strings.NewReplacer("-", "", ":", "", "T", "", "Z", "").Replace(vcs["vcs.time"]) + "." + revision[:min(7, len(revision))]
	if vcs["vcs.modified"] == "true" {
		version += ".dirty"
	}
	return version
}
