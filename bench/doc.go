// Package bench measures Winnow through its public API: recall against exact answers, latency,
// allocations, throughput, build time and size.
//
// A [Folder] holds workloads in the formats of BEIR and big-ann-benchmarks; [Recipe.Write]
// generates one. A [Runner] builds and keeps their indexes and times their queries.
package bench
