package sentinel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hermes-tools/cost-sentinel/internal/alert"
	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/history"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/shared/hermes"
)

// audience is who reads the reply to an event.
type audience int

const (
	chat    audience = iota // A person reads it now, and can type /cost.
	editor                  // A person reads it now, where there is no /cost.
	cronJob                 // It is delivered to a chat or a file, and read later.
	script                  // A program reads it, and the adapter puts notices on stderr.
	nobody                  // No person reads it, so a warning goes to Hermes's log instead.
)

func (e *event) audience() audience {
	if e.replyUnread {
		return nobody
	}
	switch e.Extra.Platform {
	case "cron":
		return cronJob
	case "subagent", "curator", "webhook", "msgraph_webhook", "api_server":
		return nobody
	case "acp":
		return editor
	}
	if e.Extra.Scripted {
		return script
	}
	return chat
}

func (a audience) attended() bool { return a == chat || a == editor }

// program returns what the audience has to type to run a command.
func (a audience) program() message.Program {
	if a == chat {
		return message.Chat
	}
	return message.Shell
}

const (
	thisSession = "this session and its subagents"
	chatHint    = " In a chat, type /cost in place of cost-sentinel."
	// A message lists no more than this many unread notices, or models without a price.
	maxListed = 3
)

// AlertOf returns the alert of the install that a profile belongs to.
func AlertOf(home hermes.Home) alert.Alert { return alert.Alert{Dir: dataDir(home)} }

// updateAndAlert runs work in a transaction, and after the commit gives the alert what work has announced.
func (s *Sentinel) updateAndAlert(e *event, work func(*ledger.Tx)) error {
	e.alerts = nil
	err := s.Ledger.Update(work)
	if err == nil && e.alerts != nil {
		AlertOf(s.Home).Start(strings.Join(e.alerts, "\n"))
	}
	return err
}

// noticesAfterCall returns the notices that are due after a call of a root session.
func (s *Sentinel) noticesAfterCall(tx *ledger.Tx, e *event, session string) hermes.Reply {
	if !tx.HasWritten() { // Most calls are reported twice, and the second report changes nothing.
		return hermes.Reply{}
	}
	b := tx.Budget()
	return s.notices(tx, e, b, s.Balances(tx, b, session))
}

// notices returns the warnings that are due and, in a chat, those that unattended runs have left for it.
func (s *Sentinel) notices(tx *ledger.Tx, e *event, b budget.Budget, balances []budget.Balance) hermes.Reply {
	// A warning beside a refusal would be stale.
	if _, refuses := b.Refuses(balances); refuses || b.Mode == budget.Off || len(b.Limits) == 0 {
		return hermes.Reply{}
	}
	var lines []string
	reader := e.audience()
	for _, balance := range balances {
		threshold := b.Warning(balance)
		if threshold == 0 {
			continue
		}
		subject := balance.Subject(tx.Now)
		due := tx.MarkWarned(subject, threshold)
		if due {
			s.announce(tx, e, subject, warning(balance, message.Run(balance.Session, "")), message.Shell.Effect(b))
		}
		if reader == cronJob { // A job delivers the warning even if one of its subagents was the first to meet it.
			due = tx.MarkWarned(subject+" cron", threshold)
		}
		switch {
		case due && reader == cronJob && threshold < 100: // A run delivers all its warnings at once.
			lines = append(lines, warning(balance, thisSession))
		case due:
			lines = append(lines, warning(balance, thisSession)+" "+reader.program().Effect(b))
		}
	}
	if reader.attended() {
		lines = append(s.takeUnread(tx), lines...)
	}
	if reader == nobody {
		return hermes.Reply{Log: strings.Join(lines, "\n")}
	}
	return hermes.Reply{Notice: strings.Join(lines, "\n")}
}

func warning(balance budget.Balance, run string) string {
	return fmt.Sprintf("cost-sentinel: %d%% reached. %s", balance.Threshold(), message.Spending(balance, run))
}

// warnOfUngated gives the warnings that are due after some root sessions have made requests that no hook saw.
// It leaves a limit on all profiles to the gate, which meets that one in whichever profile it runs.
func (s *Sentinel) warnOfUngated(sessions []string) error {
	if len(sessions) == 0 {
		return nil
	}
	e := &event{replyUnread: true}
	return s.updateAndAlert(e, func(tx *ledger.Tx) {
		b := tx.Budget()
		for _, session := range sessions {
			e.Session = shortText(session)
			for _, balance := range s.Balances(tx, b, session) {
				subject, threshold := balance.Subject(tx.Now), balance.Threshold()
				if b.Mode != budget.Off && balance.Spender != "" && threshold > 0 && tx.MarkWarned(subject, threshold) {
					s.announce(tx, e, subject, warning(balance, message.Run(balance.Session, "")),
						"These requests did not pass the gate, so the limit does not stop them.")
				}
			}
		}
	})
}

// refuse puts a refusal on record, announces the first at each limit, and returns the reply.
func (s *Sentinel) refuse(tx *ledger.Tx, e *event, stop budget.Balance) hermes.Reply {
	reason := message.Spending(stop, message.Run(stop.Session, ""))
	// Some releases of Hermes ask about the request after the turn was refused. That is one refusal.
	id := string(e.Session) + " " + cmp.Or(string(e.Extra.Turn), e.questionID())
	tx.AddRefusal(id, s.newNotice(tx, e, reason))
	if subject := stop.Subject(tx.Now); tx.MarkWarned(subject+" refused at "+stop.Ceiling().Decimal(), 100) {
		s.announce(tx, e, subject, "cost-sentinel refused a request: "+reason, message.Shell.HowToGoOn(stop)+chatHint)
	}

	reader, run := e.audience(), thisSession
	if budget.JobOf(stop.Session) != "" {
		run = "this job"
	}
	text := "cost-sentinel stopped this request: " + message.Spending(stop, run) + "\n" +
		reader.program().HowToGoOn(stop)
	if reader == cronJob {
		text += chatHint
	} else {
		text += " Then send your prompt again."
	}
	if models := modelsToPrice(tx, e, stop); len(models) > 0 {
		text += "\n"
		if stop.Assumed > 0 {
			text += stop.Assumed.String() + " of the spend is assumed. "
		}
		text += reader.program().PriceHint(models)
	}
	return hermes.Reply{Block: text}
}

// modelsToPrice returns a few models whose price is a guess: the one that is asked for, and then those that have
// spent the most against the limit.
func modelsToPrice(tx *ledger.Tx, e *event, stop budget.Balance) (models []string) {
	if stop.Assumed > 0 {
		models = UnknownModels(tx, stop.Spender, stop.Period.FirstDay(tx.Now), tx.Today())
	}
	if r := e.route(); r.model != "" && lacksPrice(tx, r.model, quote(tx.Settings, r, tx.Now)) {
		others := slices.DeleteFunc(models, func(model string) bool { return model == r.model })
		models = append([]string{r.model}, others...)
	}
	return models[:min(len(models), maxListed)]
}

// announce queues a notice for the alert and, if nobody is there to read it, keeps it for the next chat.
func (s *Sentinel) announce(tx *ledger.Tx, e *event, subject, text, advice string) {
	notice := s.newNotice(tx, e, text)
	if e.audience().attended() {
		tx.DropUnread(subject)
	} else {
		tx.SetUnread(subject, notice)
	}
	if AlertOf(s.Home).IsSet() {
		e.alerts = append(e.alerts, s.withOrigin(tx, notice)+"\n"+advice)
	}
}

func (s *Sentinel) newNotice(tx *ledger.Tx, e *event, text string) budget.Notice {
	return budget.Notice{
		Seconds: budget.Seconds(tx.Now), Profile: s.Home.Profile, Session: tx.Root(string(e.Session)), Text: text,
		Platform: string(e.Extra.Platform), Model: string(e.Extra.Model),
	}
}

// withOrigin returns a notice with where and when it arose. It gives no session's title, since anyone may be reading.
func (s *Sentinel) withOrigin(tx *ledger.Tx, n budget.Notice) string {
	var name string
	if job := budget.JobOf(n.Session); job != "" {
		name = history.JobNames(s.Home)[job]
	}
	when := budget.Time(n.Seconds).In(tx.Now.Location()).Format("Jan 2 at 15:04")
	return fmt.Sprintf("%s That was on %s in profile %s, %s.", n.Text, when, n.Profile, message.Run(n.Session, name))
}

// takeUnread returns the latest of the notices that wait for a chat, and forgets them all.
func (s *Sentinel) takeUnread(tx *ledger.Tx) (lines []string) {
	notices := tx.TakeUnread()
	if earlier := len(notices) - maxListed; earlier > 0 {
		lines = append(lines, fmt.Sprintf("cost-sentinel: %s from unattended runs came before these.",
			message.Count(int64(earlier), "more notice")))
		notices = notices[earlier:]
	}
	for _, notice := range notices {
		lines = append(lines, s.withOrigin(tx, notice))
	}
	return lines
}
