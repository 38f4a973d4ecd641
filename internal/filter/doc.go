// Package filter stores attributes and finds the rows that pass a filter.
//
// A Column holds one attribute of one part. Its distinct values are sorted into a dictionary, so
// every comparison becomes a few runs of codes, and the rows are indexed both ways: by code, to
// list all that match (postings.go), and by row, to test a few granules (packed.go, ragged.go).
// An Evaluator binds an Expr to a part and answers in whichever direction is cheaper.
//
// Logic is SQL's: a comparison with a missing attribute is neither true nor false, so neither it
// nor its negation admits the row.
package filter
