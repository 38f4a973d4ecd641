package formats

import (
	"encoding/csv"
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/winnow/winnow"
)

// BenchmarkRead times Open and every Next, for each format, on files in the page cache.
func BenchmarkRead(b *testing.B) {
	const rows, dimension, elements = 20_000, 384, 128
	type passage struct {
		ID    string `json:"id" parquet:"id"`
		Text  string `json:"text" parquet:"text"`
		Topic int    `json:"topic" parquet:"topic"`
	}
	type embedded struct {
		Vector []float32 `json:"vector" parquet:"vector,list"`
	}
	rng := rand.New(rand.NewPCG(1, 2))
	values := make([]float32, rows*dimension)
	for i := range values {
		values[i] = rng.Float32()
	}
	passages, vectors, starts := make([]passage, rows), make([]embedded, rows), make([]int64, rows+1)
	table := [][]string{{"id", "text", "topic"}}
	for i := range rows {
		passages[i] = passage{strconv.Itoa(i), strings.Repeat("some words, ", 10+rng.IntN(30)), rng.IntN(100)}
		table = append(table, []string{passages[i].ID, passages[i].Text, strconv.Itoa(passages[i].Topic)})
		vectors[i], starts[i+1] = embedded{values[i*dimension:][:dimension]}, int64(i+1)*elements
	}
	var tableText strings.Builder
	if err := csv.NewWriter(&tableText).WriteAll(table); err != nil {
		b.Fatal(err)
	}
	shape := strconv.Itoa(rows) + ", " + strconv.Itoa(dimension)

	for _, c := range []struct {
		name    string
		files   func(path string) Files
		content []byte
	}{
		{"dense.fbin", dense, little(uint32(rows), uint32(dimension), values)},
		{"dense.npy", dense, npy("<f4", "False", shape, little(values))},
		{"fortran.npy", dense, npy("<f4", "True", shape, little(values))},
		{"dense.parquet", dense, parquetOf(b, vectors)},
		{"dense.jsonl", dense, jsonLines(b, vectors[:rows/10])},
		{"sparse.csr", sparse, little([]int64{rows, 1, rows * elements}, starts, make([]byte, 8*rows*elements))},
		{"text.jsonl", records, jsonLines(b, passages)},
		{"text.csv", records, []byte(tableText.String())},
		{"text.parquet", records, parquetOf(b, passages)},
	} {
		b.Run(c.name, func(b *testing.B) {
			files, read := c.files(write(b, c.name, c.content)), 0
			b.SetBytes(int64(len(c.content)))
			for b.Loop() {
				if err := visit(b, files, func(*winnow.Document) { read++ }); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(read)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

func records(path string) Files { return Files{Docs: path} }

func jsonLines[Row any](b *testing.B, rows []Row) (lines []byte) {
	for _, row := range rows {
		line, err := json.Marshal(row)
		if err != nil {
			b.Fatal(err)
		}
		lines = append(append(lines, line...), '\n')
	}
	return lines
}
