package nginxconf

import (
	"cmp"
	"slices"
	"strings"
)

// mapHostsToSites returns Config.SiteByHost for servers.
func mapHostsToSites(servers []*server) map[string]string {
	// A block that only redirects must neither join sites nor name one.
	servers = slices.SortedStableFunc(slices.Values(servers), compareServingFirst)
	groupByKey := groupNameKeys(servers)
	siteByGroup, siteByHost := map[string]string{}, map[string]string{}
	for _, srv := range servers {
		for _, name := range srv.names {
			group := groupByKey[strings.TrimPrefix(name, "www.")]
			siteByGroup[group] = cmp.Or(siteByGroup[group], name)
			siteByHost[name] = siteByGroup[group]
		}
	}
	for _, srv := range servers {
		for _, domain := range srv.wildcards {
			if site := siteByGroup[groupByKey["*."+domain]]; site != "" {
				siteByHost["*."+domain] = site
			}
		}
	}
	return siteByHost
}

func compareServingFirst(a, b *server) int {
	return cmp.Compare(min(len(b.contentSources), 1), min(len(a.contentSources), 1))
}

// groupNameKeys maps each name key to a representative key of its site. A block's new keys join
// the site of its other keys. Blocks with few names go first, so that a block that lists the
// names of several sites, as one for port 80 often does, merges none of them.
func groupNameKeys(servers []*server) map[string]string {
	groupByKey := map[string]string{}
	for _, srv := range slices.SortedStableFunc(slices.Values(servers), func(a, b *server) int {
		return cmp.Or(compareServingFirst(a, b), cmp.Compare(len(a.nameKeys), len(b.nameKeys)))
	}) {
		var groups, newKeys []string
		for _, key := range srv.nameKeys {
			if group, ok := groupByKey[key]; ok {
				groups = append(groups, group)
			} else {
				newKeys = append(newKeys, key)
			}
		}
		groups = removeDuplicates(groups)
		for _, key := range newKeys {
			switch len(groups) {
			case 0:
				groupByKey[key] = newKeys[0]
			case 1:
				groupByKey[key] = groups[0]
			default:
				groupByKey[key] = key
			}
		}
	}
	return groupByKey
}
