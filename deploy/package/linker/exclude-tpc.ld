/* DuckDB's Go module registers the TPC-H and TPC-DS generators, whose license restricts
   distribution, and has no build tag to omit them. With --wrap, this script redirects their entry
   points to that of the JSON extension, so nothing references their archives. DuckDB ignores
   the repeated registration.

   Do not use --defsym instead: Go tests linker flags on an empty program, where the target is
   undefined. It then omits -no-pie, and the binary gets text relocations. */
PROVIDE(__wrap_duckdb_extension_tpch_describe = duckdb_extension_json_describe);
PROVIDE(__wrap_duckdb_extension_tpcds_describe = duckdb_extension_json_describe);
