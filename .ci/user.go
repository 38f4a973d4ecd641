// This program uses the library as another module would. The go command skips its folder.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/winnow/winnow"
)

func main() {
	ix, err := winnow.Open("notes", winnow.Options{MustExist: true})
	if err != nil {
		log.Fatal(err)
	}
	var result winnow.Result
	query := winnow.Query{Legs: []winnow.Leg{winnow.TextLeg("text", "chaff")}}
	if err := errors.Join(ix.Search(context.Background(), &query, &result), ix.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Hits)
}
