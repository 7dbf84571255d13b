package sentinel

import (
	"os"
	"strings"
	"time"
	_ "time/tzdata" // A container may have no zone files.

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/shared/hermes"
)

// installZone returns the name of Hermes's time zone, or else of the machine's. Like Hermes, it passes over a bad name.
func installZone(home hermes.Home, now time.Time) string {
	for _, h := range []hermes.Home{home.RootHome(), home} {
		if name, _ := h.Timezone(); checkZone(name) == nil {
			return name
		}
	}
	link, _ := os.Readlink("/etc/localtime")
	debian, _ := os.ReadFile("/etc/timezone")
	for _, name := range []string{os.Getenv("TZ"), link, string(debian), "UTC"} {
		if _, tail, isPath := strings.Cut(name, "zoneinfo/"); isPath {
			name = tail
		}
		name = strings.Trim(name, ": \n")
		zone, _ := time.LoadLocation(name)
		if checkZone(name) == nil && now.In(zone).Format(time.RFC1123Z) == now.Local().Format(time.RFC1123Z) {
			return name
		}
	}
	return "Local" // Nothing names the machine's zone, as when a container uses the host's file.
}

func checkZone(name string) error {
	_, err := time.LoadLocation(name)
	if err != nil || name == "" || strings.HasPrefix(strings.ToLower(name), "local") {
		return budget.Invalid("%q is not a time zone; write an IANA name, such as Europe/Berlin or UTC", name)
	}
	return nil
}
