package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/winnow/winnow"
)

// What one request may cost.
const (
	maxNoteBytes   = 1 << 20
	maxHits        = 100
	defaultTimeout = 100 * time.Millisecond
	maxTimeout     = 5 * time.Second
)

type note struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

type hit struct {
	ID    string  `json:"id"`
	Score float64 `json:"score"`
	Title string  `json:"title"`
}

type page struct {
	Hits []hit `json:"hits"`
	// Partial says that the deadline passed, and that better hits may exist.
	Partial bool `json:"partial"`
}

// tenant is all of the index that a request can reach.
type tenant struct {
	*winnow.Tenant
	// prefix starts each of its ids. Ids are unique across an index, and tenants may choose the same.
	prefix string
}

func newHandler(ix *winnow.Index) http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(tenant, *http.Request) (any, error){
		"PUT /tenants/{tenant}/notes/{id}":    tenant.put,
		"GET /tenants/{tenant}/notes/{id}":    tenant.get,
		"DELETE /tenants/{tenant}/notes/{id}": tenant.delete,
		"GET /tenants/{tenant}/search":        tenant.search,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			name := r.PathValue("tenant")
			body, err := answer(tenant{ix.Tenant(name), url.PathEscape(name) + "/"}, r)
			respond(w, body, err)
		})
	}
	return http.MaxBytesHandler(mux, maxNoteBytes)
}

// put returns once the note is on disk. The next search sees it.
func (t tenant) put(r *http.Request) (any, error) {
	var n note
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&n); err != nil {
		return nil, fmt.Errorf("%w note: %w", winnow.ErrInvalid, err)
	}
	return nil, t.Put(r.Context(), winnow.Document{
		ID:     t.prefix + r.PathValue("id"),
		Text:   map[string]string{"text": n.Title + "\n" + n.Text},
		Stored: map[string]string{"title": n.Title, "text": n.Text},
	})
}

func (t tenant) get(r *http.Request) (any, error) {
	doc, err := t.Get(r.Context(), t.prefix+r.PathValue("id"))
	return note{Title: doc.Stored["title"], Text: doc.Stored["text"]}, err
}

func (t tenant) delete(r *http.Request) (any, error) {
	deleted, err := t.Delete(r.Context(), t.prefix+r.PathValue("id"))
	if err == nil && deleted == 0 {
		err = winnow.ErrNotFound
	}
	return nil, err
}

func (t tenant) search(r *http.Request) (any, error) {
	k, err := strconv.Atoi(cmp.Or(r.FormValue("k"), "10"))
	if err != nil || k < 1 || k > maxHits {
		return nil, fmt.Errorf("%w k: give a number from 1 to %d", winnow.ErrInvalid, maxHits)
	}
	timeout, err := time.ParseDuration(cmp.Or(r.FormValue("timeout"), defaultTimeout.String()))
	if err != nil || timeout < 0 || timeout > maxTimeout {
		return nil, fmt.Errorf("%w timeout: give a duration like 20ms, of at most %s", winnow.ErrInvalid, maxTimeout)
	}
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()

	query := winnow.Query{Legs: []winnow.Leg{winnow.TextLeg("text", r.FormValue("q"))}, K: k, Fields: true}
	var result winnow.Result
	if err := t.Search(ctx, &query, &result); err != nil {
		return nil, err
	}
	found := page{Hits: []hit{}, Partial: result.Partial}
	for _, h := range result.Hits {
		found.Hits = append(found.Hits, hit{ID: strings.TrimPrefix(h.ID, t.prefix), Score: h.Score, Title: h.Stored["title"]})
	}
	return found, nil
}

func respond(w http.ResponseWriter, body any, err error) {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		http.Error(w, fmt.Sprintf("a note may have at most %d bytes", maxNoteBytes), http.StatusRequestEntityTooLarge)
	case errors.Is(err, winnow.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, winnow.ErrNotFound):
		http.Error(w, "no such note", http.StatusNotFound)
	case err != nil:
		log.Print(err) // it may name files, which are not the client's business
		http.Error(w, "internal error", http.StatusInternalServerError)
	case body == nil:
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
	}
}
