package nginxconf

import (
	"slices"
	"strings"
)

// server holds the names and content sources of a server block.
type server struct {
	names          []string // the names without wildcards or regular expressions
	wildcards      []string // the base domains of the wildcard names
	nameKeys       []string // all names and patterns, without www.
	contentSources []string // the document roots and backends
}

func parseServer(block directive) *server {
	srv := server{contentSources: findContentSources(block.block)}
	for _, d := range filterDirectives(block.block, "server_name") {
		for _, name := range d.args {
			srv.addName(strings.ToLower(name))
		}
	}
	return &srv
}

func (srv *server) addName(name string) {
	if strings.Trim(name, "_-!@#.*") == "" {
		return
	}
	if base, ok := strings.CutPrefix(name, "."); ok { // .a.com abbreviates a.com and *.a.com
		srv.addName("*." + strings.TrimLeft(base, "."))
		name = base
	}
	srv.nameKeys = append(srv.nameKeys, strings.TrimPrefix(name, "www."))
	switch base, isWildcard := strings.CutPrefix(name, "*."); {
	case strings.ContainsAny(base, "*~$"):
	case isWildcard:
		srv.wildcards = append(srv.wildcards, base)
	default:
		srv.names = append(srv.names, name)
	}
}

// findContentSources lists the document roots and backends of block. A block that only
// redirects or rejects requests has none. Certificate challenge locations are ignored.
func findContentSources(block []directive) (content []string) {
	if len(filterDirectives(block, "return")) > 0 {
		return nil
	}
	for _, d := range block {
		args := strings.Join(d.args, " ")
		switch {
		case d.isContentSource():
			content = append(content, args)
		case !strings.Contains(args, ".well-known"):
			content = append(content, findContentSources(d.block)...)
		}
	}
	return content
}

func (d directive) isContentSource() bool {
	return d.name == "root" || d.name == "alias" || strings.HasSuffix(d.name, "_pass")
}

// site holds the merged names of the servers that write one file.
type site struct {
	names, wildcards []string
	isSingleSite     bool // whether all the servers belong to one site
}

func mergeServers(servers []*server) site {
	var serving, nonServing, unnamed []*server
	for _, srv := range removeDuplicates(slices.Clone(servers)) {
		switch {
		case len(srv.nameKeys) == 0:
			unnamed = append(unnamed, srv)
		case len(srv.contentSources) > 0:
			serving = append(serving, srv)
		default:
			nonServing = append(nonServing, srv)
		}
	}
	var s site
	for _, srv := range slices.Concat(serving, nonServing) {
		s.names, s.wildcards = append(s.names, srv.names...), append(s.wildcards, srv.wildcards...)
	}
	if len(serving) == 0 {
		serving, nonServing = nonServing, nil
	}
	return site{removeDuplicates(s.names), removeDuplicates(s.wildcards), isOneSite(serving, nonServing, unnamed)}
}

// isOneSite reports whether the serving blocks have a name in common, and each nonServing
// block shares a name with one of them. Transitively shared names are not enough, because
// one block often redirects port 80 for many sites. An unnamed block with a different
// content source is another site, and may have more traffic.
func isOneSite(serving, nonServing, unnamed []*server) bool {
	blockCounts, content := map[string]int{}, map[string]bool{}
	hasCommonName := len(serving) == 0
	for _, srv := range serving {
		for _, key := range removeDuplicates(slices.Clone(srv.nameKeys)) {
			blockCounts[key]++
			hasCommonName = hasCommonName || blockCounts[key] == len(serving)
		}
		for _, source := range srv.contentSources {
			content[source] = true
		}
	}
	isUnrelated := func(srv *server) bool {
		return !slices.ContainsFunc(srv.nameKeys, func(key string) bool { return blockCounts[key] > 0 })
	}
	hasDistinctContent := func(srv *server) bool {
		return slices.ContainsFunc(srv.contentSources, func(source string) bool { return !content[source] })
	}
	return hasCommonName && !slices.ContainsFunc(nonServing, isUnrelated) && !slices.ContainsFunc(unnamed, hasDistinctContent)
}
