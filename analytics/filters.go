package analytics

import (
	"fmt"
	"slices"
	"strings"

	"weir/etl/warehouse/schema"
)

// selection is a query's site and filters, as a SQL condition.
type selection struct {
	condition          string
	dimensions         []string
	isSingleSite       bool // whether it matches the hits of at most one site
	isOnlyServerErrors bool // whether it matches only hits with a 5xx status
	// siteSelection has only the tests of the site. It is nil if there are no other tests.
	siteSelection *selection
}

var noFilter = &selection{condition: "true"}

// newSelection converts site and validated filters to SQL, and adds their values to args.
func (m *model) newSelection(site string, filters []Filter, args map[string]string) *selection {
	var combined, siteOnly selection
	addCondition := func(dimension, condition string) {
		combined.addCondition(dimension, condition)
		if dimension == "site" {
			siteOnly.addCondition(dimension, condition)
		}
	}
	if site != "" {
		addCondition("site", m.renderMatch(Filter{Dimension: "site", Value: site}, args))
	}
	alternatives := map[string][]string{} // by dimension
	for _, f := range filters {
		if f.Exclude {
			addCondition(f.Dimension, "NOT ("+m.renderMatch(f, args)+")")
		} else {
			alternatives[f.Dimension] = append(alternatives[f.Dimension], m.renderMatch(f, args))
		}
	}
	for _, column := range m.dimensions {
		if conditions := alternatives[column.Name]; len(conditions) > 0 {
			addCondition(column.Name, "("+strings.Join(conditions, " OR ")+")")
		}
	}
	if len(combined.dimensions) == 0 {
		return noFilter
	}
	combined.isSingleSite = site != "" || len(alternatives["site"]) == 1
	siteOnly.isSingleSite = combined.isSingleSite
	combined.isOnlyServerErrors = len(alternatives["status"]) > 0 && !slices.ContainsFunc(filters, func(f Filter) bool {
		low, _, _ := parseStatusRange(f.Value)
		return f.Dimension == "status" && !f.Exclude && low/100 != 5
	})
	switch len(siteOnly.dimensions) {
	case len(combined.dimensions):
	case 0:
		combined.siteSelection = noFilter
	default:
		combined.siteSelection = &siteOnly
	}
	return &combined
}

func (s *selection) addCondition(dimension, condition string) {
	if len(s.dimensions) > 0 {
		s.condition += " AND "
	}
	s.condition += condition
	s.dimensions = append(s.dimensions, dimension)
}

// isSupportedBy reports whether the condition can be applied to the rows of sum.
func (s *selection) isSupportedBy(sum *summary) bool {
	isUnsupported := func(dimension string) bool { return !slices.Contains(sum.filterableDimensions, dimension) }
	return (s.isSingleSite || !sum.requiresSingleSite) && !slices.ContainsFunc(s.dimensions, isUnsupported)
}

// renderMatch returns the condition under which a hit has the value of f, and adds that value to args.
func (m *model) renderMatch(f Filter, args map[string]string) string {
	column, _ := m.findDimension(f.Dimension)
	value := f.Value
	switch column.Filter {
	case schema.MatchStatus:
		low, high, _ := parseStatusRange(value)
		return fmt.Sprintf("%s BETWEEN %d AND %d", column.Name, low, high)
	case schema.MatchUppercase:
		value = strings.ToUpper(value)
	case schema.MatchLowercase:
		value = strings.ToLower(value)
	}
	argName := fmt.Sprint("value", len(args))
	args[argName] = strings.ToValidUTF8(value, "\uFFFD")
	return column.Name + " = $" + argName
}
