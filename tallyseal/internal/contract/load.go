package contract

import (
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"hermes-tools/shared/hermes"
)

// A Location says where a contract is kept.
type Location struct {
	File    string // If File is empty, the contract is in the Hermes config of Profile.
	Profile string
	Job     string
}

// Load reads a contract and passes it to validate, which may also amend it. What is required depends on the command.
func Load(at Location, validate func(*Contract) *hermes.SettingError) (*Contract, error) {
	all, file, err := at.read()
	if err != nil {
		return nil, err
	}
	c, wrong := all.job(at.Job)
	if wrong != nil {
		wrong.File = file
		return nil, wrong
	}
	if at.File != "" && c.Root != "" && !filepath.IsAbs(c.Root) {
		if c.Root, err = filepath.Abs(filepath.Join(filepath.Dir(at.File), c.Root)); err != nil {
			return nil, err
		}
	}
	if wrong := validate(c); wrong != nil {
		wrong.File = file
		if c.Name != "" {
			wrong.Key = "jobs." + c.Name + "." + wrong.Key
		}
		return nil, wrong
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

// IsEmpty reports whether nothing is set.
func (c *Contract) IsEmpty() bool { return reflect.ValueOf(*c).IsZero() }

// job returns the named job. With no name, it returns the settings that stand beside jobs, or else the only job.
func (c *Contract) job(name string) (*Contract, *hermes.SettingError) {
	jobs, names := c.Jobs, slices.Sorted(maps.Keys(c.Jobs))
	c.Jobs = nil
	switch {
	case name == "" && (len(jobs) == 0 || !c.IsEmpty()):
		return c, nil
	case name == "" && len(jobs) == 1:
		name = names[0]
	case name == "":
		return nil, invalid("jobs", "there are several, so name the job, one of %q", names)
	case len(jobs) == 0:
		return nil, invalid("jobs", "there is no job %q, since no job has a name; leave it out", name)
	case jobs[name] == nil:
		return nil, invalid("jobs", "there is no job %q; the jobs are %q", name, names)
	}
	jobs[name].Name = name
	return jobs[name], nil
}
