package knowledge

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"bulkhead/internal/textfile"
)

// Skill is a folder with a SKILL.md. The model sees its name and description, and loads the rest when it wants it.
type Skill struct {
	Name        string
	Description string
	// Dir is the real path of the folder, whose other files the skill may refer to.
	Dir string

	file      string
	boundary  boundary
	hint      string
	userOnly  bool // a slash command that the model is not offered
	modelOnly bool
}

// Load returns the skill's instructions as they are now, without front matter.
func (s Skill) Load(g Guard) (string, error) {
	template, err := s.template(g)
	f := filler{folder: s.Dir, byModel: true}
	return f.fill(template), err
}

func (s Skill) template(g Guard) (string, error) {
	l := loader{guard: g}
	d, err := l.readDefinition(s.boundary, s.file)
	if err != nil {
		return "", fmt.Errorf("cannot load the skill %s: %s: %w", s.Name, s.file, textfile.Cause(err))
	}
	return d.body, nil
}

func (s Skill) command() Command {
	return Command{Name: s.Name, Description: s.Description, Hint: s.hint, skill: &s}
}

func (l *loader) readSkills(s searchDir) {
	for _, folder := range []string{"skills", "skill"} {
		l.walk(s, folder, func(dir string, relPath, names []string) bool {
			i := slices.IndexFunc(names, func(name string) bool { return equalsAnyFold(name, "SKILL.md") })
			if i < 0 {
				return false
			}
			file := filepath.Join(dir, names[i])
			if skill, err := l.readSkill(s.boundary, file); err != nil {
				l.report(file, err)
			} else {
				addEntry(l, l.skills, file, skill.Name, skill)
			}
			return len(relPath) > 0
		})
	}
}

func (l *loader) readSkill(f boundary, file string) (Skill, error) {
	dir, err := f.resolve(filepath.Dir(file))
	if err != nil {
		return Skill{}, err
	}
	d, err := l.readDefinition(f, file)
	if err != nil {
		return Skill{}, err
	}
	s := Skill{
		Name: d.name(filepath.Base(filepath.Dir(file))), Description: d.description(), Dir: dir,
		file: file, boundary: f, hint: d.hint(),
		userOnly:  d.meta.get("disable-model-invocation").isTrue(),
		modelOnly: d.meta.get("user-invocable").isFalse(),
	}
	if s.Name == "" || s.Description == "" {
		return Skill{}, errors.New("left out: a skill needs a name and a description")
	}
	return s, nil
}
