// Service is a small HTTP search service with tenants, deadlines and live updates.
//
//	go run ./examples/service -dir notes.index
//	curl -X PUT localhost:8080/tenants/ada/notes/1 -d '{"title":"Tides","text":"The Moon pulls the sea."}'
//	curl 'localhost:8080/tenants/ada/search?q=moon&k=5&timeout=20ms'
//	curl -X DELETE localhost:8080/tenants/ada/notes/1
//
// It believes the tenant that a URL names, so it listens on loopback unless told otherwise.
// A real service takes the tenant from its authentication.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/winnow/winnow"
)

// patience is how long a slow client, or a request under way at shutdown, is waited for.
const patience = 10 * time.Second

func main() {
	dir := flag.String("dir", "notes.index", "the index's directory")
	address := flag.String("listen", "127.0.0.1:8080", "the address to listen on")
	flag.Parse()

	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("listening on http://%s", listener.Addr())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = serve(ctx, listener, *dir)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// serve answers requests until ctx is done, lets those under way finish, and closes the index.
func serve(ctx context.Context, listener net.Listener, dir string) error {
	ix, err := winnow.Open(dir, winnow.Options{})
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	server := &http.Server{Handler: newHandler(ix), ReadTimeout: patience, WriteTimeout: patience}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		err = server.Shutdown(grace)
	}
	return errors.Join(err, ix.Close())
}
