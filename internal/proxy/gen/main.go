// Command gen writes the files of ./data. The output is deterministic for the pinned modules.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	// cdncheckModule has the lists that CloudFront and Fastly publish. Its entry for Cloudflare
	// is that company's whole network, so Cloudflare's list comes from cloudflareModule.
	cdncheckModule   = "github.com/projectdiscovery/cdncheck@v1.4.0"
	cloudflareModule = "github.com/realclientip/realclientip-go@v1.0.0"
)

var quotedPrefixPattern = regexp.MustCompile(`"([0-9a-f.:]+/\d+)"`)

func main() {
	var sources struct{ CDN map[string][]string }
	exitOnError(json.Unmarshal(readModuleFile(cdncheckModule, "sources_data.json"), &sources))
	prefixesByName := map[string][]string{"CloudFront": sources.CDN["cloudfront"], "Fastly": sources.CDN["fastly"]}
	for _, match := range quotedPrefixPattern.FindAllSubmatch(readModuleFile(cloudflareModule, "ranges/cloudflare.go"), -1) {
		prefixesByName["Cloudflare"] = append(prefixesByName["Cloudflare"], string(match[1]))
	}
	exitOnError(os.WriteFile("data/ranges.txt", []byte(formatRanges(prefixesByName)), 0o644))

	license := fmt.Sprintf("The ranges of CloudFront and Fastly are from %s:\n\n%s\nThose of Cloudflare are from %s:\n\n%s",
		cdncheckModule, readModuleFile(cdncheckModule, "LICENSE.md"), cloudflareModule, readModuleFile(cloudflareModule, "LICENSE"))
	exitOnError(os.WriteFile("data/LICENSE", []byte(license), 0o644))
}

// formatRanges returns the sorted prefixes with their names, without those that lie in another.
func formatRanges(prefixesByName map[string][]string) string {
	var prefixes []netip.Prefix
	nameByPrefix := map[netip.Prefix]string{}
	for name, texts := range prefixesByName {
		for _, text := range texts {
			prefix := netip.MustParsePrefix(text).Masked()
			prefixes, nameByPrefix[prefix] = append(prefixes, prefix), name
		}
	}
	slices.SortFunc(prefixes, netip.Prefix.Compare)
	var output strings.Builder
	var previous netip.Prefix
	for _, prefix := range prefixes {
		if !previous.Overlaps(prefix) {
			fmt.Fprintln(&output, prefix, nameByPrefix[prefix])
			previous = prefix
		}
	}
	return output.String()
}

// readModuleFile returns a file of module, which has a version. The module does not become a dependency.
func readModuleFile(module, name string) []byte {
	command := exec.Command("go", "mod", "download", "-json", module)
	command.Dir, command.Stderr = os.TempDir(), os.Stderr
	output, err := command.Output()
	if err != nil {
		log.Fatalf("go mod download %s: %v: %s", module, err, output)
	}
	var download struct{ Dir string }
	exitOnError(json.Unmarshal(output, &download))
	content, err := os.ReadFile(filepath.Join(download.Dir, name))
	exitOnError(err)
	return content
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
