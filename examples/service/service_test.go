package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/winnow/winnow"
)

type client struct {
	*testing.T
	base string
	stop func()
}

func start(t *testing.T, dir string) client {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- serve(ctx, listener, dir) }()
	stop := sync.OnceFunc(func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return client{t, "http://" + listener.Addr().String() + "/tenants/", stop}
}

func (c client) expect(status int, method, path, body string) []byte {
	c.Helper()
	request, err := http.NewRequestWithContext(c.Context(), method, c.base+path, strings.NewReader(body))
	if err != nil {
		c.Error(err)
		return nil
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.Error(err)
		return nil
	}
	defer response.Body.Close() //nolint:errcheck // it only reads
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		c.Errorf("%s %s: status %d, %q, %v; want status %d", method, path, response.StatusCode, answer, err, status)
	}
	return answer
}

func (c client) put(path, text string) {
	c.Helper()
	c.expect(http.StatusNoContent, "PUT", path, fmt.Sprintf(`{"title":"Note","text":%q}`, text))
}

func (c client) search(path string) (found page) {
	c.Helper()
	if err := json.Unmarshal(c.expect(http.StatusOK, "GET", path, ""), &found); err != nil {
		c.Error(err)
	}
	return found
}

func (c client) expectHits(tenant, words string, want ...string) {
	c.Helper()
	var got []string
	for _, h := range c.search(tenant + "/search?timeout=5s&q=" + words).Hits {
		got = append(got, h.ID)
	}
	if !slices.Equal(got, want) {
		c.Errorf("%s's search for %s finds %q, want %q", tenant, words, got, want)
	}
}

func TestTenantsSeeOnlyTheirOwn(t *testing.T) {
	c := start(t, t.TempDir())
	c.expectHits("ada", "moon")
	c.put("ada/notes/1", "The moon pulls the sea")
	c.put("ada/notes/2", "Bread rises")
	c.put("bo/notes/1", "Bread and the moon")
	c.expectHits("ada", "bread", "2")
	c.expectHits("bo", "bread", "1")
	c.expectHits("cy", "bread")
	c.expect(http.StatusNotFound, "GET", "bo/notes/2", "")
	c.expect(http.StatusNotFound, "DELETE", "bo/notes/2", "")
	if got := c.expect(http.StatusOK, "GET", "ada/notes/1", ""); !strings.Contains(string(got), "pulls the sea") {
		t.Errorf("ada's note is %s", got)
	}
}

func TestUpdatesAreLiveAndSurviveARestart(t *testing.T) {
	dir := t.TempDir()
	c := start(t, dir)
	var writers sync.WaitGroup
	for _, tenant := range []string{"ada", "bo", "cy"} {
		writers.Go(func() {
			for version := range 5 {
				c.put(tenant+"/notes/n", fmt.Sprint("version", version))
				c.expectHits(tenant, fmt.Sprint("version", version), "n")
				c.expectHits(tenant, fmt.Sprint("version", version-1))
			}
		})
	}
	writers.Wait()
	c.expect(http.StatusNoContent, "DELETE", "bo/notes/n", "")
	c.stop()

	c = start(t, dir)
	c.expectHits("ada", "version4", "n")
	c.expectHits("bo", "version4")
}

func TestAPassedDeadlineGivesAPartialPage(t *testing.T) {
	// A search with next to nothing to do may finish without a look at the clock.
	dir, notes := t.TempDir(), make([]winnow.Document, 5000)
	for i := range notes {
		notes[i].Text = map[string]string{"text": "moon"}
	}
	ix, err := winnow.Open(dir, winnow.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(ix.Tenant("ada").Put(t.Context(), notes...), ix.Close()); err != nil {
		t.Fatal(err)
	}
	c := start(t, dir)
	if !c.search("ada/search?q=moon&timeout=0s").Partial || c.search("ada/search?q=moon&timeout=5s").Partial {
		t.Error("only the search with no time should be partial")
	}
}

func TestBadRequests(t *testing.T) {
	c := start(t, t.TempDir())
	c.expect(http.StatusBadRequest, "PUT", "ada/notes/1", `{"text":`)
	c.expect(http.StatusBadRequest, "PUT", "ada/notes/1", `{"body":"misnamed"}`)
	c.expect(http.StatusRequestEntityTooLarge, "PUT", "ada/notes/1", `{"text":"`+strings.Repeat("a", maxNoteBytes)+`"}`)
	c.expect(http.StatusBadRequest, "GET", "ada/search?q=a&k=1000", "")
	c.expect(http.StatusBadRequest, "GET", "ada/search?q=a&timeout=1h", "")
	c.expect(http.StatusNotFound, "GET", "ada/notes/1", "")
}
