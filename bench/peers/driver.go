//go:build unix

package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnow/winnow/bench"
)

// drivers returns the peers that run in a process of their own, from the programs in drivers/.
//
// A searching driver reads lines of "EFFORT K COUNT LIMIT", and runs the first COUNT queries until
// they have taken LIMIT nanoseconds. Then it writes a line for each, of its nanoseconds and its
// hits' rows, and an empty line. It times the queries itself, so the pipe costs it nothing.
func (c *comparison) drivers() []peer {
	opensearch := filepath.Join(c.tools, "opensearch")
	hnswlib := driver(".fbin", filepath.Join(c.tools, "hnswlib"))
	hnswlib.name, hnswlib.serves, hnswlib.index, hnswlib.growth = "hnswlib", servesDense, "hnswlib.index", 1.5
	jars, _ := filepath.Glob(filepath.Join(opensearch, "libexec/opensearch/lib/lucene-core-*.jar")) // java reports a missing one
	lucene := driver(".csr", filepath.Join(opensearch, "bin/java"), "-Xmx4g", "-XX:+UseParallelGC", "--add-modules", "jdk.incubator.vector",
		"--enable-native-access=ALL-UNNAMED", "-cp", strings.Join(jars, ":"), "drivers/Lucene.java")
	lucene.name, lucene.serves, lucene.index, lucene.warmUp = "Lucene", servesSparse, "WORKLOAD.lucene", 6*time.Second
	return []peer{hnswlib, lucene}
}

func driver(extension, program string, args ...string) peer {
	command := func(ctx context.Context, t task, verb, path, part string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, program, slices.Concat(args, []string{verb, path, t.folder.Path(t.Name + "." + part + extension)})...)
		cmd.Stderr = os.Stderr
		return cmd
	}
	return peer{
		build: func(ctx context.Context, t task, path string) error {
			return command(ctx, t, "build", path, "base").Run()
		},
		open: func(ctx context.Context, t task, path string) (engine, error) {
			return serve(command(ctx, t, "search", path, t.Split))
		},
	}
}

func serve(cmd *exec.Cmd) (engine, error) {
	requests, err := cmd.StdinPipe()
	if err != nil {
		return engine{}, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return engine{}, err
	}
	replies := bufio.NewScanner(out)
	return engine{
		pass: func(effort int) bench.Pass {
			return func(count int, limit time.Duration) ([]bench.Sample, error) {
				if _, err := fmt.Fprintln(requests, effort, k, count, max(int64(limit), 1)); err != nil {
					return nil, err
				}
				return readSamples(replies)
			}
		},
		close: func() error { return errors.Join(requests.Close(), cmd.Wait()) },
	}, cmd.Start()
}

func readSamples(replies *bufio.Scanner) (samples []bench.Sample, err error) {
	for replies.Scan() {
		if replies.Text() == "" {
			return samples, nil
		}
		var sample bench.Sample
		for i, word := range strings.Fields(replies.Text()) {
			n, err := strconv.Atoi(word)
			switch {
			case err != nil:
				return nil, err
			case i == 0:
				sample.Took = time.Duration(n)
			default:
				sample.Hits = append(sample.Hits, bench.Hit{Row: n, Score: math.NaN()})
			}
		}
		samples = append(samples, sample)
	}
	return nil, cmp.Or(replies.Err(), io.ErrUnexpectedEOF)
}
