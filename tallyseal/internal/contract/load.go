package contract

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"hermes-tools/shared/hermes"
)

// A Location says where a contract is kept.
type Location struct {
	File    string // If it is empty, the contract is in the Hermes config of Profile.
	Profile string
	Job     string
}

// Load reads a contract, and has validate look at it, which may first amend it.
func Load(at Location, validate func(*Contract) *Problem) (*Contract, error) {
	all, file, err := at.read()
	if err != nil {
		return nil, err
	}
	c, problem := all.pick(at.Job)
	if problem != nil {
		return nil, &hermes.SettingError{File: file, Key: problem.Setting, Problem: problem.Text}
	}
	if at.File != "" && c.Root != "" && !filepath.IsAbs(c.Root) {
		if c.Root, err = filepath.Abs(filepath.Join(filepath.Dir(at.File), c.Root)); err != nil {
			return nil, err
		}
	}
	if problem := validate(c); problem != nil {
		if c.Name != "" {
			problem.Setting = "jobs." + c.Name + "." + problem.Setting
		}
		return nil, &hermes.SettingError{File: file, Key: problem.Setting, Problem: problem.Text}
	}
	return c, nil
}

func (at Location) read() (c *Contract, file string, err error) {
	c = &Contract{}
	if at.File != "" {
		return c, at.File, hermes.ReadSettings(at.File, Plugin, c)
	}
	home, err := hermes.FindHome(at.Profile)
	if err != nil {
		return nil, "", err
	}
	return c, home.ConfigPath(), home.Settings(Plugin, c)
}

// pick returns the named job. With no name, it returns the settings that stand beside jobs, or else the only job.
func (c *Contract) pick(name string) (*Contract, *Problem) {
	jobs, names := c.Jobs, slices.Sorted(maps.Keys(c.Jobs))
	c.Jobs = nil
	switch {
	case name == "" && (len(jobs) == 0 || !reflect.ValueOf(*c).IsZero()):
		return c, nil
	case name == "" && len(jobs) == 1:
		name = names[0]
	case name == "":
		return nil, &Problem{"jobs", fmt.Sprintf("there are several, so name the job, one of %q", names)}
	case len(jobs) == 0:
		return nil, &Problem{"jobs", fmt.Sprintf("there is no job %q, since no job has a name; leave it out", name)}
	case jobs[name] == nil:
		return nil, &Problem{"jobs", fmt.Sprintf("there is no job %q; the jobs are %q", name, names)}
	}
	jobs[name].Name = name
	return jobs[name], nil
}
