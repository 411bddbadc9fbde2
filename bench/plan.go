package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cloudretry/cloudretry/bench/scenario"
)

// A plan is what the command line asks for.
type plan struct {
	tables     []scenario.Table
	clients    []*scenario.Client
	conditions []scenario.Conditions
	// svg and page are the files to write the chart and the tables to, if any.
	svg, page string
}

func parsePlan(args []string, usage io.Writer) (*plan, error) {
	std := scenario.Standard()
	fs := flag.NewFlagSet("bench", flag.ContinueOnError)
	fs.SetOutput(usage)
	var (
		rows    = fs.String("rows", "", "`names` of rows, or of the tables pacing, faults and harm (default all)")
		clients = fs.String("clients", "", "`names` of clients (default all)")
		scales  = fs.String("scale", fmt.Sprint(std.Scale), "`factors` to multiply the provider's limits by, from 0.1 to 10")
		trips   = fs.String("rtt", std.RoundTrip.String(), "mean round trip `times`")
		seeds   = fs.Int("seeds", std.Seeds, "`number` of runs to take the median of")
		svg     = fs.String("svg", "", "draw the ec2 row to this `file`")
		update  = fs.String("update", "", "rewrite the tables of benchmarks.md and img/ec2-teardown.svg in this `directory`")
	)
	if err := fs.Parse(args); err != nil {
		return nil, err
	}
	if fs.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q; separate the items of a list with commas", fs.Arg(0))
	}

	p := &plan{svg: *svg}
	var rowsErr, clientsErr, conditionsErr error
	p.tables, rowsErr = pickRows(split(*rows))
	p.clients, clientsErr = pickClients(split(*clients))
	p.conditions, conditionsErr = combine(split(*scales), split(*trips), *seeds)
	if err := errors.Join(rowsErr, clientsErr, conditionsErr); err != nil {
		return nil, err
	}
	if *update != "" {
		if fs.NFlag() > 1 {
			return nil, errors.New("-update publishes the standard run, and takes no other flag")
		}
		p.svg, p.page = filepath.Join(*update, "img", "ec2-teardown.svg"), filepath.Join(*update, "benchmarks.md")
	}
	return p, nil
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

func pickRows(names []string) ([]scenario.Table, error) {
	var tables []scenario.Table
	var known []string
	for _, table := range scenario.Tables() {
		known = append(known, table.Name)
		picked := scenario.Table{Name: table.Name}
		for _, row := range table.Rows {
			known = append(known, row.Name)
			if len(names) == 0 || slices.Contains(names, table.Name) || slices.Contains(names, row.Name) {
				picked.Rows = append(picked.Rows, row)
			}
		}
		if len(picked.Rows) > 0 {
			tables = append(tables, picked)
		}
	}
	return tables, checkNames("row", names, known)
}

func pickClients(names []string) ([]*scenario.Client, error) {
	var clients []*scenario.Client
	var known []string
	for _, c := range scenario.Clients() {
		known = append(known, c.Name)
		if len(names) == 0 || slices.Contains(names, c.Name) {
			clients = append(clients, c)
		}
	}
	return clients, checkNames("client", names, known)
}

func checkNames(what string, names, known []string) error {
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no %s is called %q; there are %s", what, name, strings.Join(known, ", "))
		}
	}
	return nil
}

// combine returns every scale with every round trip.
func combine(scales, trips []string, seeds int) ([]scenario.Conditions, error) {
	if seeds < 1 || len(scales) == 0 || len(trips) == 0 {
		return nil, errors.New("-seeds must be at least 1, and -scale and -rtt need a value")
	}
	var conditions []scenario.Conditions
	for _, s := range scales {
		scale, err := strconv.ParseFloat(s, 64)
		if inRange := scale >= 0.1 && scale <= 10; err != nil || !inRange {
			return nil, fmt.Errorf("-scale %s is not a number from 0.1 to 10", s)
		}
		for _, t := range trips {
			trip, err := time.ParseDuration(t)
			if err != nil || trip <= 0 {
				return nil, fmt.Errorf("-rtt %s is not a positive time, such as 20ms", t)
			}
			conditions = append(conditions, scenario.Conditions{Scale: scale, RoundTrip: trip, Seeds: seeds})
		}
	}
	return conditions, nil
}
