package mcpsession_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"bulkhead/fixtures/identity"
	"bulkhead/mcpsession"
)

// Two sessions each have a server named "db". A third has none of its own, and
// so reaches the project's.
func Example() {
	host := mcpsession.NewHost(mcpsession.Options{Environ: os.Environ()})
	defer host.Close() // ends every process
	ctx := context.Background()

	db := func(who string) []mcpsession.Definition {
		return []mcpsession.Definition{{Name: "db", Transport: mcpsession.Stdio, Command: identity.Command(who)}}
	}
	project := host.NewScope(nil, mcpsession.ScopeOptions{Project: true})
	if err := project.Attach(db("project")); err != nil {
		log.Print(err)
		return
	}
	for _, servers := range [][]mcpsession.Definition{db("alice"), db("bob"), nil} {
		session := host.NewScope(project, mcpsession.ScopeOptions{})
		if err := session.Attach(servers); err != nil {
			log.Print(err)
			return
		}
		result, err := session.CallTool(ctx, "db", "whoami", nil, mcpsession.Caller{})
		if err != nil {
			log.Print(err)
			return
		}
		server, _ := session.View().Server("db")
		fmt.Println(server.Owner, result.Content[0].Text)
		session.Close() // ends the session's server, and no other
	}
	// Output:
	// session answered-by-alice
	// session answered-by-bob
	// project answered-by-project
}
