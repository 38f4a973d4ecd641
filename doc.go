// Package winnow is a top-k retrieval engine for text, sparse vectors and dense vectors that runs
// inside a Go program.
//
// [Open] an [Index], [Index.Put] some [Document] values, and [Index.Search] with a [Query]. A query
// is a list of legs, each of which scores one field; a hit's score is their weighted sum. There is
// no schema to declare: a field takes its kind, and a dense field its dimension, from the first
// document that has it.
//
// Every write is atomic, is on disk when it returns, and is seen by the next search. An Index is
// safe for concurrent use. A search that reuses its [Result] allocates nothing.
package winnow
