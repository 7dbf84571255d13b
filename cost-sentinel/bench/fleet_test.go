//go:build unix

package bench

import (
	"fmt"
	"testing"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

func BenchmarkFleet(b *testing.B) {
	if kit.PostgresBin() == "" {
		fmt.Println("\nno PostgreSQL server is installed, so the fleet was not measured")
		return
	}
	server := kit.StartPostgres(b)
	url := server.NewDatabase("bench")
	old, fresh := newInstall(b), newInstall(b)
	addHistory(old, 190_000, false)
	addHistory(old, 10_000, true)
	limit(old)
	fmt.Println("\nPostgreSQL on loopback, with 200,000 calls")
	fmt.Printf("join, and send them: %v\n", timed(func() { old.Run("fleet", "join", url) }))
	fmt.Printf("join a database that has them: %v\n", timed(func() { fresh.Run("fleet", "join", url) }))
	gate, record := gateAndRecord(b, fresh, 2000)
	fmt.Printf("running hook, gate (target 2ms): %v\nrunning hook, record: %v\n", gate, record)
	for _, args := range [][]string{{"status"}, {"set", "1000000"}, {"report", "--days=30", "--by=session", "--csv"}} {
		fmt.Printf("%s: %v\n", args, hermestest.Medians(15, func() { fresh.Run(args...) })[0])
	}
	for _, args := range [][]string{{"reset"}, {"timezone", "Asia/Kolkata"}} {
		fmt.Printf("%s (once): %v\n", args, timed(func() { fresh.Run(args...) }))
	}
	fresh.Expect("false", "report", "fleet.stale")
	server.Crash()
	gate, _ = gateAndRecord(b, fresh, 100)
	fmt.Printf("running hook, gate, server down (target 250ms): %v\n", gate)
}
