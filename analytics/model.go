package analytics

import (
	"fmt"
	"hash/fnv"
	"slices"

	"weir/etl/classify"
	"weir/etl/warehouse"
	"weir/etl/warehouse/schema"
)

// model holds every dimension, pre-aggregation, summary and metric for one schema of the
// hits. It is immutable.
type model struct {
	table      *schema.Table
	dimensions []schema.Column
	// visitorDimensions have the same value for all hits of a visitor.
	visitorDimensions []string
	// rollupDimensions are the visitorDimensions with few distinct values, which rollups include.
	rollupDimensions []string

	preAggregations []*warehouse.PreAggregation
	pageRequests    *warehouse.PreAggregation

	summaries map[string]*summary // by name
	// rollups are the stored summaries, each after those that it reads and after its narrower forms.
	rollups []*summary
	// The summaries that the planner treats specially.
	visitors, pageViewers, visits, errorHits, visitorReturns, newVisitors *summary

	metrics                                       []*metric
	totalsMetric, outcomesMetric, siteNamesMetric *metric

	// definitionHash changes with the definition of any rollup.
	definitionHash uint32
}

var defaultModel = newModel(schema.Hits)

// Dimensions lists the columns that a Filter can test. A status is a code or a class such
// as 5xx; a kind is page, asset, api, feed, probe, background or other; an empty bot is a person.
var Dimensions = schema.ListNames(defaultModel.dimensions)

// ListTableNames returns the name of every table that a Query can request.
func ListTableNames() []string { return defaultModel.listTableNames() }

func getModel(table *schema.Table) *model {
	if table == defaultModel.table {
		return defaultModel
	}
	return newModel(table)
}

func newModel(table *schema.Table) *model {
	m := &model{table: table, summaries: map[string]*summary{}}
	m.dimensions = table.Filter(func(c schema.Column) bool { return c.Filter != schema.NotFilterable })
	m.dimensions = append(m.dimensions, outcomeDimension)
	for _, column := range m.dimensions {
		if column.AttributeOf != schema.Client && column.AttributeOf != schema.Agent {
			continue
		}
		m.visitorDimensions = append(m.visitorDimensions, column.Name)
		if column.IsLowCardinality {
			m.rollupDimensions = append(m.rollupDimensions, column.Name)
		}
	}
	m.defineSummaries()
	m.defineMetrics()
	m.definitionHash = m.hashRollupDefinitions()
	return m
}

func (m *model) hashRollupDefinitions() uint32 {
	hash := fnv.New32a()
	fmt.Fprint(hash, classify.Version, outcomeExpression)
	for _, rollup := range m.rollups {
		fmt.Fprint(hash, rollup.name, rollup.aggregation, rollup.subject, rollup.columns, rollup.extraKeys)
		if rollup.input != nil {
			fmt.Fprint(hash, *rollup.input)
		}
		if rollup.template != "" {
			fmt.Fprint(hash, listTemplateSources(rollup.template))
		}
	}
	return hash.Sum32()
}

func (m *model) listTableNames() []string {
	names := make([]string, len(m.metrics))
	for i, metric := range m.metrics {
		names[i] = metric.name
	}
	return names
}

// findDimension returns the filterable column with the given name.
func (m *model) findDimension(name string) (schema.Column, bool) {
	index := slices.IndexFunc(m.dimensions, func(c schema.Column) bool { return c.Name == name })
	if index < 0 {
		return schema.Column{}, false
	}
	return m.dimensions[index], true
}
