package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"bulkhead/engine"
	"bulkhead/fixtures/identity"
	"bulkhead/fixtures/scripted"
	"bulkhead/mcpsession"
)

// A program opens a session with a server of its own, prompts it, and answers what it asks.
func Example() {
	ctx := context.Background()
	dir, environ, cleanUp := surroundings() // a real program has a project's folder, and leaves Environ nil
	defer cleanUp()

	e, err := engine.New(engine.Options{Environ: environ})
	check(err)
	defer e.Close()

	session, err := e.Create(ctx, engine.CreateOptions{
		Attachment: engine.Attachment{
			Cwd:     dir,
			Servers: []mcpsession.Definition{{Name: "crm", Transport: mcpsession.Stdio, Command: identity.Command("tenant-7")}},
			Client:  engine.Client{Permissions: true},
		},
		Config: engine.ConfigPatch{Tools: map[string]bool{"bash": false}},
	})
	check(err)

	from, err := session.Prompt(ctx, engine.Text("Who am I?"))
	check(err)
	for event, err := range session.Events(ctx, from) {
		check(err)
		switch event.Type {
		case engine.EventRequest:
			fmt.Println("allowing", event.Request.Call.Title)
			check(session.Answer(event.Request.ID, engine.Answer{Choice: engine.AllowOnce}))
		case engine.EventText:
			fmt.Print(event.Text)
		case engine.EventTurnEnded:
			fmt.Printf(" (%s)\n", event.End.Reason)
			return
		}
	}
	// Output:
	// allowing crm: whoami
	// It was answered-by-tenant-7. (end_turn)
}

// surroundings makes a scratch folder, and settings that name a scripted model.
func surroundings() (dir string, environ []string, cleanUp func()) {
	model := scripted.Start()
	model.Handle(func(r *scripted.Request) scripted.Reply {
		if results := r.Results(); len(results) > 0 {
			return scripted.Say("It was " + results[0].Text + ".")
		}
		return scripted.Call("crm_whoami", `{}`)
	})
	dir, err := os.MkdirTemp("", "example")
	check(err)
	check(os.WriteFile(dir+"/config.json", fmt.Appendf(nil,
		`{"model": "test/m", "providers": {"test": {"api": "openai-chat", "baseURL": %q, "models": {"m": {"contextWindow": 100000}}}}}`,
		model.BaseURL(scripted.Chat)), 0o600))
	environ = []string{"HOME=" + dir, "BULKHEAD_CONFIG=" + dir + "/config.json", "BULKHEAD_DATA=" + dir + "/data", "SystemRoot=" + os.Getenv("SystemRoot")}
	return dir, environ, func() {
		model.Close()
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
