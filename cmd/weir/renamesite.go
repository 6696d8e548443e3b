package main

import (
	"context"
	"fmt"
	"strings"

	"weir/analytics"
	"weir/cmd/internal/store"
	"weir/etl"
)

// parseSiteRenames parses the values of --rename-site into a map from old names to new ones.
func parseSiteRenames(values []string) (map[string]string, error) {
	renames := map[string]string{}
	for _, value := range values {
		// An old name comes from a file name, so it may contain any character.
		oldName, newName, ok := strings.CutLast(strings.ToLower(value), "=")
		if !ok || oldName == "" {
			return nil, fmt.Errorf("--rename-site %s: give OLD=NEW, such as default=example.com", value)
		}
		if err := etl.ValidateSiteName(newName); err != nil {
			return nil, fmt.Errorf("--rename-site %s: %w", value, err)
		}
		if previous, isDuplicate := renames[oldName]; isDuplicate && previous != newName {
			return nil, fmt.Errorf("--rename-site gives %s two new names, %s and %s", oldName, previous, newName)
		}
		renames[oldName] = newName
	}
	return renames, nil
}

// checkSitesExist returns an error if a key of renames is the site of no stored hit.
func checkSitesExist(ctx context.Context, hitStore *store.Store, renames map[string]string) error {
	for oldName := range renames {
		report, err := hitStore.Queries.Report(ctx, analytics.Query{Site: oldName, Tables: []string{"sites"}})
		if err != nil {
			return err
		}
		if len(report.FindTable("sites").Rows) == 0 {
			const maxListedSites = 10
			largestSites := report.Sites[:min(len(report.Sites), maxListedSites)]
			return fmt.Errorf("--rename-site: no stored hit has the site %q; the largest sites are %q", oldName, largestSites)
		}
	}
	return nil
}
