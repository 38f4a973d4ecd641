// Command publish rewrites the tables and plots of the documentation, and of the README beside
// it, from saved results. Run it with make bench-docs.
//
// In a page, what lies between "<!-- table NAME -->" and "<!-- end -->" is replaced.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/winnow/winnow/bench"
	"github.com/winnow/winnow/bench/study"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: publish DOCS_FOLDER")
	}
	if err := errors.Join(publishBenchmarks(os.Args[1]), publishStudy(os.Args[1])); err != nil {
		log.Fatal(err)
	}
}

// load reads saved results. A missing file means that they have not been measured.
func load(path string, value any) error {
	if err := bench.ReadJSON(path, value); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func publishBenchmarks(docs string) error {
	dir := filepath.Join(docs, "benchmarks")
	var own, peers, live, recall, scale bench.Results
	for name, results := range map[string]*bench.Results{"winnow": &own, "peers": &peers, "live": &live, "recall": &recall, "scale": &scale} {
		if err := load(filepath.Join(dir, name+".json"), results); err != nil {
			return err
		}
		bySize(results)
	}
	largest := 0
	for _, b := range own.Builds {
		largest = max(largest, b.Rows)
	}
	top := own.Where(func(m bench.Measurement) bool { return m.Rows == largest })
	tables := map[string]string{
		"latency": top.Where(func(m bench.Measurement) bool { return !strings.Contains(m.Workload, "filter-") }).LatencyTable(),
		"filters": top.PlannerTable(),
		"builds":  own.BuildTable(),
		"live":    live.LiveTable(),
		"grown":   live.BuildTable(),
		"recall":  recallTable(recall),
		"scale":   scale.BuildTable() + "\n" + scale.LatencyTable(),
	}
	if own.Machine != "" {
		tables["machine"] = own.Machine + ".\n"
	}
	compared, err := peerTables(peers, dir)
	if err != nil {
		return err
	}
	maps.Copy(tables, compared)
	return errors.Join(splice(filepath.Join(docs, "benchmarks.md"), tables), splice(filepath.Join(docs, "..", "README.md"), tables))
}

func publishStudy(docs string) error {
	dir := filepath.Join(docs, "study")
	var s study.Study
	if err := load(filepath.Join(dir, "study.json"), &s); err != nil || s.Sizes == nil {
		return err
	}
	var own bench.Results
	if err := load(filepath.Join(docs, "benchmarks", "winnow.json"), &own); err != nil {
		return err
	}
	bySize(&own)
	tables := s.Tables()
	tables["estimate"] = estimateTable(&s, own)
	return errors.Join(s.Write(dir), splice(filepath.Join(docs, "study.md"), tables))
}

var region = regexp.MustCompile(`(?s)<!-- table (\w+) -->\n.*?<!-- end -->`)

func splice(path string, tables map[string]string) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page = region.ReplaceAllFunc(page, func(old []byte) []byte {
		name := region.FindSubmatch(old)[1]
		table := strings.TrimSpace(tables[string(name)])
		if table == "" {
			table = "Not measured."
		}
		return fmt.Appendf(nil, "<!-- table %s -->\n\n%s\n\n<!-- end -->", name, table)
	})
	return os.WriteFile(path, page, 0o666)
}
