package knowledge

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestImports(t *testing.T) {
	const root = "See @docs/a.md, @README and @package.json, and @docs/b.md again."
	w := newWorld(t).write("repo/CLAUDE.md", root).write("repo/docs/a.md", "@a.md @b.md").write("repo/docs/b.md", "b").
		write("repo/README", "read").write("repo/package.json", "{}").
		write("home/.config/bulkhead/AGENTS.md", "@~/style.md").write("home/style.md", "style")
	equal(t, texts(w.clean().Instructions), "@~/style.md; style; "+root+"; @a.md @b.md; b; read; {}")
}

func TestSpellingsOfAnImport(t *testing.T) {
	w := newWorld(t).write("repo/docs/My Notes.md", "IMPORTED").write("repo/docs/a.md", "IMPORTED").write("repo/docs/My", "wrong")
	for _, text := range []string{
		`@docs/My\ Notes.md`, `@"docs/My Notes.md"`, "@'docs/My Notes.md'", "@“docs/My Notes.md”", "@<docs/My Notes.md>", `"@docs/My Notes.md"`,
		"@docs/My Notes.md", "- @docs/My Notes.md  ", "See @docs/My Notes.md, then main.go.", "\uFEFF@docs/My Notes.md\r\nmore\r\n",
		"(@docs/a.md).", "**@docs/a.md**", "_@docs/a.md_", "[@docs/a.md](docs/a.md)", "|@docs/a.md|", "@docs/a.md#setup", "@docs/a.md's rules",
		"@docs/a.md:12", "詳細は@docs/a.mdを参照。", "See\u00a0@docs/a.md\u00a0too", `@docs\a.md`, "@./docs/a.md", "@/docs/a.md", "@" + w.path("repo/docs/a.md"),
		"A lone `\n- @docs/a.md `x`", "`go\ntest` @docs/a.md `x`",
		"````\n```\n````\n@docs/a.md", "```x``` @docs/a.md", "<!-- old --> @docs/a.md <!--",
	} {
		docs := w.write("repo/AGENTS.md", text).clean().Instructions
		if len(docs) != 2 || docs[1].Text != "IMPORTED" {
			t.Errorf("%q gave %q", text, texts(docs))
		}
	}
}

func TestAnImportIsFoundByItsLooksOrItsWholeLine(t *testing.T) {
	for text, file := range map[string]string{
		"@docs/House Rules/general": "docs/House Rules/general",
		"@docs/Team Guide.md":       "docs/Team\u00a0Guide.md",
		"See @docs/caf\u00e9.md.":   "docs/cafe\u0301.md",
	} {
		w := newWorld(t).write("repo/AGENTS.md", text).write("repo/"+file, "IMPORTED")
		equal(t, texts(w.clean().Instructions), text+"; IMPORTED")
	}
}

func TestWhatIsNotAnImport(t *testing.T) {
	w := newWorld(t).write("repo/a.md", "IMPORTED")
	for _, text := range []string{
		"Ask @ann or @john.doe.", "@ann owns README.md", "@types/node", "@app/core is described in README.md too", "@app", "@highlightjs/highlight.js",
		"- @scope/pkg is described in README.md", "@tsconfig/node20/tsconfig.json", "@app/core@1.2.3", "ann@a.md", "https://x.test/@ann/a.md",
		"@pytest.mark.skip", `@app.route("/a.html")`, "@Override", "@/components/Button.tsx", "meet @ 5", "@", "@@ -1 +1 @@", `\@a.md`, `@"hello there"`,
		"`@a.md`", "`` ` @a.md ``", "```\n@a.md\n```", "~~~\n```\n@a.md\n~~~", "1. ```\n   @a.md\n   ```", "> ```\n> @a.md", "<!--\n@a.md\n-->",
	} {
		lib := w.write("repo/AGENTS.md", text).load()
		if len(lib.Instructions) != 1 || len(lib.Problems) > 0 {
			t.Errorf("%q gave %q and %q", text, texts(lib.Instructions), lib.Problems)
		}
	}
}

func TestAnImportThatIsLeftOutIsNamed(t *testing.T) {
	w := newWorld(t).write("repo/docs/denied.md", "hush").write("repo/.env", "hush").write("home/mine.md", "hush").
		link("repo/link.md", "repo/docs/denied.md").link("repo/broken.md", "repo/gone.md").
		write("repo/big.md", strings.Repeat("x", maxFileSize+1)).write("repo/logo.png", "\x89PNG\x00\x00\x01").
		write("repo/via.md", "@docs/denied.md").write("repo/back.md", "@AGENTS.md")
	const missing = ": left out: there is no such file"
	for text, want := range map[string]string{
		"See @docs/moved.md.":           "AGENTS.md: @docs/moved.md" + missing,
		"@gone.md and @gone.md":         "@gone.md" + missing,
		"@broken.md":                    "@broken.md" + missing,
		"@package.json":                 "@package.json" + missing,
		"@./NOTES":                      "@./NOTES" + missing,
		"See @app/types.ts":             "@app/types.ts" + missing,
		`@old/My\ Notes.md`:             "@old/My Notes.md" + missing,
		`@"my old notes.md"`:            "@my old notes.md" + missing,
		"- @Design Docs/api.md":         "@Design Docs/api.md" + missing,
		"@docs/my old notes.md":         "@docs/my old notes.md" + missing,
		"See @docs/My Notes.md for it.": "@docs/My Notes.md" + missing,
		"See @README for more.":         "@README" + missing,
		"@scripts/setup.sh":             "@scripts/setup.sh" + missing,
		"- @old/config.yaml":            "@old/config.yaml" + missing,
		"@docs/de\u200bnied.md":         "left out: a rule denies it",
		"@docs/":                        "@docs/: left out: it is a folder",
		"@docs/denied.md":               "@docs/denied.md: left out: a rule denies it",
		"@link.md":                      "@link.md: left out: a rule denies it",
		"@via.md":                       "via.md: @docs/denied.md: left out: a rule denies it",
		"@.env":                         "@.env: left out: it leads to a file that may hold secrets",
		"@~/mine.md":                    "@~/mine.md: left out: it leads outside",
		"@../home/mine.md":              "@../home/mine.md: left out: it leads outside",
		"@" + w.path("home/mine.md"):    "mine.md: left out: it leads outside",
		"@big.md":                       "@big.md: it is too large",
		"@logo.png":                     "@logo.png: it holds binary data",
		"@back.md":                      "back.md: @AGENTS.md: not imported again",
	} {
		lib := w.write("repo/AGENTS.md", text).load()
		if len(lib.Problems) != 1 || !strings.Contains(lib.Problems[0], want) || strings.Contains(texts(lib.Instructions), "hush") {
			t.Errorf("%q gave %q and %.99q", text, lib.Problems, texts(lib.Instructions))
		}
	}
}

func TestImportLimits(t *testing.T) {
	w := newWorld(t).write("repo/AGENTS.md", "@0.md")
	for i := range maxImportDepth + 2 {
		w.write(fmt.Sprintf("repo/%d.md", i), fmt.Sprintf("@%d.md", i+1))
	}
	equal(t, len(w.load().Instructions), 1+maxImportDepth)
	contains(t, w.problems(), "3.md: @4.md: left out: imports may go 4 deep")

	text := strings.Repeat("@ann ", 2*maxImports)
	for i := range maxImports + 2 {
		w.write(fmt.Sprintf("repo/%d.md", i), "x")
		text += fmt.Sprintf("@%d.md ", i)
	}
	equal(t, len(w.write("repo/AGENTS.md", text).load().Instructions), 1+maxImports)
	contains(t, w.problems(), "@50.md and the imports after it: left out")

	long := strings.Repeat(strings.Repeat("d", 200)+"/", 3) + "a.md"
	equal(t, len(w.write("repo/"+long, "x").write("repo/AGENTS.md", "@"+long).load().Instructions), 1)
}

func TestAFoldersInstructionsComeWithTheirImports(t *testing.T) {
	w := newWorld(t).write("repo/app/a/AGENTS.md", "own @more.md @denied.md").write("repo/app/a/more.md", "more").
		write("repo/app/a/denied.md", "hush").write("repo/app/a/CLAUDE.local.md", "personal")
	folders, problems := Nested(w.Places, w.guard, "a/x.go")
	dir := w.path("repo/app/a")
	equal(t, folders, []Folder{{dir, fmt.Sprintf("own @more.md @denied.md\n\nFrom %s:\nmore\n\nFrom %s:\npersonal",
		filepath.Join(dir, "more.md"), filepath.Join(dir, "CLAUDE.local.md"))}})
	equal(t, problems, []string{filepath.Join(dir, "AGENTS.md") + ": @denied.md: left out: a rule denies it"})
}

func TestFoundFilesAreJudged(t *testing.T) {
	w := newWorld(t).write("repo/denied/SKILL.md", "hush").write("home/.claude/commands/denied.md", "the user's own")
	links := []string{"repo/AGENTS.md", "home/.claude/CLAUDE.md", "repo/.claude/skills/s/SKILL.md", "repo/.claude/commands/c.md", "repo/.claude/agents/a.md"}
	for _, name := range links {
		w.link(name, "repo/denied/SKILL.md")
	}
	lib := w.link("repo/app/AGENTS.md", "repo/gone.md").load()
	if all := fmt.Sprint(lib); strings.Contains(all, "hush") || !strings.Contains(all, "the user's own") {
		t.Error(all)
	}
	equal(t, strings.Count(w.problems(), "left out: a rule denies it"), len(links))
	contains(t, w.problems(), "a link to a file that does not exist")
}

func TestSecretsAreMaskedBeforeTextIsCut(t *testing.T) {
	const secret = "sk-0123456789abcdefghijklmnopqrstuvwxyz"
	across := func(limit int) string { return strings.Repeat("x", limit-20) + secret }
	w := newWorld(t).write("repo/AGENTS.md", secret+" @a.md").write("repo/a.md", secret).write("repo/app/a/AGENTS.md", secret).
		write("repo/.claude/skills/s/SKILL.md", "---\nname: "+across(maxName)+"\ndescription: "+across(maxDescription)+"\n---\nx").
		write("repo/.claude/commands/c.md", "---\nargument-hint: "+across(maxSummary)+"\n---\n"+across(maxSummary)).
		write("repo/.claude/agents/a.md", across(maxSummary))
	w.guard.secret = secret
	if all := fmt.Sprint(w.clean(), w.nested("a/x.go")); strings.Contains(all, "sk-01") {
		t.Error(all)
	}
}

func FuzzMentions(f *testing.F) {
	f.Add("- @a b.md `@c` @\"d\" <!-- @e -->\n```\n@f\\ g")
	f.Fuzz(func(t *testing.T, text string) {
		for m := range mentions(text) {
			if name := m.intendedName(func(string) bool { return true }); strings.Contains(name, "\n") {
				t.Errorf("%q spans lines", name)
			}
		}
	})
}
