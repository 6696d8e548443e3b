package spark

import "strconv"

const (
	// hitsPerPartition is the target number of hits for one shuffle task. Spark coalesces
	// small partitions, but each has an overhead until then.
	hitsPerPartition = 500_000
	maxPartitions    = 4000
	// Below minHitsForCodegen, code generation and adaptive replanning take longer than execution.
	minHitsForCodegen = 100_000
)

// buildSettings returns the session configuration for a warehouse with hitCount hits.
func buildSettings(hitCount int64) map[string]string {
	partitions := min(hitCount/hitsPerPartition+1, maxPartitions)
	settings := map[string]string{
		// Settings that affect query results, pinned regardless of the server's defaults.
		"spark.sql.session.timeZone":                  "UTC",
		"spark.sql.timestampType":                     "TIMESTAMP_NTZ",
		"spark.sql.ansi.enabled":                      "true",
		"spark.sql.ansi.enforceReservedKeywords":      "false",
		"spark.sql.ansi.doubleQuotedIdentifiers":      "true",
		"spark.sql.caseSensitive":                     "false",
		"spark.sql.groupByOrdinal":                    "true",
		"spark.sql.orderByOrdinal":                    "true",
		"spark.sql.crossJoin.enabled":                 "true",
		"spark.sql.variable.substitute":               "false",
		"spark.sql.icu.caseMappings.enabled":          "true", // or lower() follows the server's locale
		"spark.sql.legacy.interval.enabled":           "false",
		"spark.sql.files.ignoreCorruptFiles":          "false",
		"spark.sql.files.ignoreMissingFiles":          "false",
		"spark.sql.execution.arrow.compression.codec": "none",

		// Parquet as weir and DuckDB write it.
		"spark.sql.parquet.binaryAsString":            "false",
		"spark.sql.parquet.datetimeRebaseModeInRead":  "CORRECTED",
		"spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
		"spark.sql.files.maxRecordsPerFile":           "0",

		// The plan cache would retain checkpoints.
		"spark.connect.session.planCache.enabled": "false",

		// Performance.
		"spark.sql.shuffle.partitions": strconv.FormatInt(partitions, 10),
		// Otherwise more than 32 files are looked up by a job, with a task for each.
		"spark.sql.sources.parallelPartitionDiscovery.threshold":   "2000",
		"spark.sql.sources.parallelPartitionDiscovery.parallelism": "64",
		"spark.sql.ui.explainMode":                                 "simple",
	}
	if hitCount < minHitsForCodegen {
		settings["spark.sql.adaptive.enabled"] = "false"
		settings["spark.sql.codegen.wholeStage"] = "false"
		settings["spark.sql.codegen.factoryMode"] = "NO_CODEGEN"
	}
	return settings
}
