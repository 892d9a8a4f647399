package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"bulkhead/engine"
)

func (a *app) modelsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "models", Short: "List the models that can be used", Args: noArguments}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each as a line of JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.models(cmd.Context(), asJSON) }
	return cmd
}

func (a *app) models(ctx context.Context, asJSON bool) error {
	settings, dir, err := a.settings()
	if err != nil {
		return err
	}
	a.warnOf(settings)
	models := a.engine.Models(ctx, dir)
	preferred, err := a.engine.DefaultModel(ctx, dir)
	if err != nil {
		if len(models) == 0 {
			return err
		}
		a.err.printf("warning: %v\n", err)
	}
	if asJSON {
		for _, m := range models {
			a.out.json(struct {
				engine.Model
				Default bool `json:"default,omitempty"`
			}{m, m.ID == preferred.ID})
		}
		return nil
	}
	rows := [][]string{{"MODEL", "CONTEXT", "$/M IN", "$/M OUT", "EFFORTS", ""}}
	for _, m := range models {
		mark := ""
		if m.ID == preferred.ID {
			mark = "(default)"
		}
		rows = append(rows, []string{m.ID, strconv.Itoa(m.ContextWindow), price(m.InputPrice), price(m.OutputPrice), strings.Join(m.Efforts, ","), mark})
	}
	a.out.table(rows)
	return nil
}

func price(dollars float64) string {
	if dollars == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f", dollars)
}

func (a *app) modelWords(ctx context.Context) []string {
	dir, _ := folder("") // without it, the user's settings still count
	var words []string
	for _, m := range a.engine.Models(ctx, dir) {
		words = append(words, m.ID)
	}
	return words
}
