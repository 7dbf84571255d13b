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

// audience is who reads the reply of a run.
type audience int

const (
	chat    audience = iota // A person reads it now, and can type /cost.
	editor                  // A person reads it now, where there is no /cost.
	cronJob                 // It is delivered to a chat or a file, and read later.
	script                  // A program reads it, and the hook puts notices on stderr.
	program                 // A program, a model or nobody reads it, so a warning goes only to Hermes's log.
)

func (e *event) audience() audience {
	if e.unseen {
		return program
	}
	switch e.Extra.Platform {
	case "cron":
		return cronJob
	case "subagent", "curator", "webhook", "msgraph_webhook", "api_server":
		return program
	case "acp":
		return editor
	}
	if e.Extra.Scripted {
		return script
	}
	return chat
}

func (a audience) attended() bool { return a == chat || a == editor }

func (a audience) program() message.Program {
	if a == chat {
		return message.Chat
	}
	return message.Shell
}

const (
	thisSession  = "this session and its subagents"
	chatHint     = " In a chat, type /cost in place of cost-sentinel."
	shownUnread  = 3
	hintedModels = 3
)

// AlertOf returns the alert of the install that a profile belongs to.
func AlertOf(home hermes.Home) alert.Alert { return alert.Alert{Dir: dataDir(home)} }

// warn returns the notices that are due after a call of a root session.
func (s *Sentinel) warn(tx *ledger.Tx, e *event, session string) hermes.Reply {
	if !tx.HasWritten() { // Most calls are reported twice.
		return hermes.Reply{}
	}
	b := tx.Budget()
	return s.notices(tx, e, b, s.Balances(tx, b, session))
}

// notices gives the warnings that are due and, in a chat, those that unattended runs have left for it.
func (s *Sentinel) notices(tx *ledger.Tx, e *event, b budget.Budget, balances []budget.Balance) hermes.Reply {
	// A warning beside a refusal would be stale.
	if _, refuses := b.Refuses(balances); refuses || b.Mode == budget.Off || len(b.Limits) == 0 {
		return hermes.Reply{}
	}
	var lines []string
	reader := e.audience()
	for _, st := range balances {
		threshold := b.Warning(st)
		if threshold == 0 {
			continue
		}
		warning := func(run string) string {
			return fmt.Sprintf("cost-sentinel: %d%% reached. %s", threshold, message.Spending(st, run))
		}
		subject := st.Subject(tx.Now)
		due := tx.Warn(subject, threshold)
		if due {
			s.announce(tx, e, subject, warning(message.Run(st.Session, "")), message.Shell.Effect(b))
		}
		if reader == cronJob {
			// A job delivers the warning even if one of its subagents was the first to meet it.
			due = tx.Warn(subject+" cron", threshold)
		}
		if due {
			lines = append(lines, warning(thisSession)+" "+reader.program().Effect(b))
		}
	}
	if reader.attended() {
		lines = append(s.takeUnread(tx), lines...)
	}
	if reader == program {
		return hermes.Reply{Log: strings.Join(lines, "\n")}
	}
	return hermes.Reply{Notice: strings.Join(lines, "\n")}
}

// refuse puts a refusal on record, tells of the first at each limit, and returns the reply.
func (s *Sentinel) refuse(tx *ledger.Tx, e *event, stop budget.Balance) hermes.Reply {
	reason := message.Spending(stop, message.Run(stop.Session, ""))
	// Some releases of Hermes ask about the request after the turn was refused. That is one refusal.
	id := string(e.Session) + " " + cmp.Or(string(e.Extra.Turn), e.question())
	tx.AddRefusal(id, s.newNotice(tx, e, reason))
	if subject := stop.Subject(tx.Now); tx.Warn(subject+" refused at "+stop.Ceiling().Decimal(), 100) {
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

// announce has the alert run once the transaction has committed, and keeps an unattended run's news for a chat.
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

// withOrigin says where and when a notice arose. It gives no session's title, since anyone may be reading.
func (s *Sentinel) withOrigin(tx *ledger.Tx, n budget.Notice) string {
	var name string
	if job := budget.JobOf(n.Session); job != "" {
		name = history.JobNames(s.Home)[job]
	}
	when := budget.Time(n.Seconds).In(tx.Now.Location()).Format("Jan 2 at 15:04")
	return fmt.Sprintf("%s That was on %s in profile %s, %s.", n.Text, when, n.Profile, message.Run(n.Session, name))
}

func (s *Sentinel) takeUnread(tx *ledger.Tx) (lines []string) {
	notices := tx.TakeUnread()
	if earlier := len(notices) - shownUnread; earlier > 0 {
		lines = append(lines, fmt.Sprintf("cost-sentinel: %s from unattended runs came before these.",
			message.Count(int64(earlier), "more notice")))
		notices = notices[earlier:]
	}
	for _, notice := range notices {
		lines = append(lines, s.withOrigin(tx, notice))
	}
	return lines
}

// UnknownModels returns the models that were counted at the assumed rate from one day to another, the dearest first.
func UnknownModels(tx *ledger.Tx, profile, first, last string) []string {
	// A request that was cut off is assumed too, though its model may have a price.
	return slices.DeleteFunc(tx.AssumedModels(profile, first, last), func(model string) bool {
		return QuoteOf(tx, model, "").Cost.Class != budget.Assumed
	})
}

// modelsToPrice returns a few models whose price is a guess: the one that is asked for, and the dearest at the limit.
func modelsToPrice(tx *ledger.Tx, e *event, stop budget.Balance) (models []string) {
	if stop.Assumed > 0 {
		models = UnknownModels(tx, stop.Spender, stop.Period.FirstDay(tx.Now), tx.Today())
	}
	if r := e.route(); r.model != "" && quote(tx.Settings, r, tx.Now).Cost.Class == budget.Assumed {
		if last := tx.LastCalls(r.model); len(last) == 0 || !hasPrice(last[0].Cost) {
			models = slices.Insert(slices.DeleteFunc(models, func(m string) bool { return m == r.model }), 0, r.model)
		}
	}
	return models[:min(len(models), hintedModels)]
}
