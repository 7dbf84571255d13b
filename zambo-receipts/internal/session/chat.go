package session

import (
	"cmp"
	"fmt"

	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/store"
)

// Chat answers /receipt for a session, or for a gateway's chat. It speaks of an earlier session only if that
// belongs to the same chat.
func (p *Profile) Chat(sessionID, chatKey string) (string, error) {
	if sessionID == "" && chatKey == "" {
		return "Hermes does not say here which session this is, so I cannot tell which receipt is yours. " +
			"Ask the agent for this session's receipt.", nil
	}
	var names []string
	if sessionID != "" {
		names = []string{sessionID}
	}
	if chatKey != "" {
		names = append(names, p.History.OfChat(chatKey)...)
	}
	for _, name := range names {
		session, _, err := p.Store.Resolve(name)
		if err != nil || session.Calls > 0 {
			receipts, receiptsErr := p.Store.Receipts(session)
			return p.chatSentence(session, receipts, name == names[0]), cmp.Or(err, receiptsErr)
		}
	}
	return "No tool calls are recorded for this chat yet, so it has no receipt.", nil
}

func (p *Profile) chatSentence(session store.Session, receipts []store.Receipt, current bool) string {
	calls := "this session's " + receipt.Count(session.Calls, "tool call")
	if !current {
		calls = fmt.Sprintf("the %s of an earlier session in this chat", receipt.Count(session.Calls, "tool call"))
	}
	switch last, page := latest(receipts), lastPage(receipts); {
	case page.Seal.Calls == session.Calls:
		return fmt.Sprintf("The receipt for %s is at %s\n%s", calls, page.Link, receipt.Caveat)
	case page.Link != "":
		return fmt.Sprintf("The receipt for the first %d of %s is at %s\n%s", page.Seal.Calls, calls, page.Link,
			receipt.Caveat)
	case !p.Publish:
		return fmt.Sprintf("Publishing is off, so there is no link for %s. Ask whoever runs this agent.", calls)
	case last.Page == store.Waiting:
		return fmt.Sprintf("The receipt for %s is signed and waits to be published. Try /receipt again later.", calls)
	}
	return fmt.Sprintf("There is no link yet for %s. Ask the agent to publish the receipt.", calls)
}
