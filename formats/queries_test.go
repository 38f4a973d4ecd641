package formats

import (
	"reflect"
	"slices"
	"testing"

	"github.com/winnow/winnow"
)

func expectQueries(t *testing.T, files Files, want ...string) {
	t.Helper()
	queries, err := ReadQueries(files)
	var got []string
	for _, q := range queries {
		got = append(got, show(&winnow.Document{ID: q.ID, Text: q.Text, Sparse: q.Sparse, Dense: q.Dense})+q.Filter)
		if legs := len(q.Legs()); legs == 0 || legs != len(q.Text)+len(q.Sparse)+len(q.Dense) {
			t.Errorf("query %s has %d legs", q.ID, legs)
		}
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%q, %v; want %q", got, err, want)
	}
}

func TestQueries(t *testing.T) {
	for name, content := range map[string]string{
		"beir.jsonl": `{"_id": "301", "text": "tea", "metadata": {"n": [1, "x"]}} {"_id": "302", "text": ""}`,
		"topics.tsv": "301\ttea\n302\t\n",
		"a.csv":      "qid,query\n301,tea\n302,\n",
	} {
		expectQueries(t, docs(t, name, content), `#301 text:"tea"`, `#302 text:""`)
	}
	expectQueries(t, sparse(write(t, "a.csr", csrSample)), "#0 s:[8 0][0.5 1]", "#1 s:[][]", "#2 s:[4294967295][2]")

	files := dense(write(t, "a.fbin", fbinSample))
	files.Filters = write(t, "filters.txt", "\ufeff\r\nn > 1\r\n\r\n")
	expectQueries(t, files, "#0 dense:[1 2 3]", "#1 dense:[4 5 6]n > 1")
	files.Filters = write(t, "filters.txt", "n > 1\n")
	_, err := ReadQueries(files)
	expectError(t, err, "a.fbin has 2 rows", "filters.txt has 1")
}

func TestJudgements(t *testing.T) {
	want := map[string]map[string]int{"q1": {"007": 2, "d": 0}, "q2": {"d": -1}}
	for name, content := range map[string]string{
		"trec.txt":   "q1 0 007 2\nq1  0\td 0\n\nq2 Q0 d -1\nq2 Q0 d -1",
		"beir.tsv":   "\ufeffquery-id\tcorpus-id\tscore\r\nq1\t007\t2\r\nq1\td\t0\r\nq2\td\t-1\r\n",
		"pandas.csv": "query id,doc id,relevance grade\nq1,\"007\",2.0\nq1, d, 0\n,,\nq2,d,-1\n",
	} {
		for _, path := range packings(t, name, content) {
			if got, err := ReadJudgements(path); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: %v, %v", path, got, err)
			}
		}
	}
	for content, cause := range map[string]string{
		"1 0 d high\n":         `:1: "high" is not a number`,
		"1 0 d 1\n1 0 d 2\n":   ":2: document \"d\" is graded both 1 and 2",
		"1 0 d 1\n1 0 7\n":     ":2: found 3 fields, but the first line has 4",
		"1 Q0 d 1 0.5 run\n":   ":1: found 6 fields",
		"1 0 d 1\n2 0 d 0.5\n": ":2: the grade 0.5",
	} {
		_, err := ReadJudgements(write(t, "qrels", content))
		expectError(t, err, "qrels"+cause)
	}
}

func TestRun(t *testing.T) {
	got, err := ReadRun(write(t, "run", "1 Q0 a 1 2.5 x\n1\tQ0\tb c\t2\t-1e-3\tx\n"))
	if want := map[string]map[string]float64{"1": {"a": 2.5, "b c": -0.001}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v, %v", got, err)
	}
	_, err = ReadRun(write(t, "run", "1 Q0 a 1 2 x\n1 Q0 a 2 1 x\n"))
	expectError(t, err, "run:2", "twice")
}
