// The forms that change a price or the budget.
function PriceForm({ model }) {
  const { send, error } = useChange()
  const [busy, setBusy] = React.useState(false) // Repricing a model's past calls can take many seconds.
  const submit = async event => {
    event.preventDefault()
    if (busy) return
    setBusy(true)
    await send('/price', { model, ...Object.fromEntries(new FormData(event.currentTarget)) })
    setBusy(false)
  }
  return h('form', { className: 'cs-price', 'aria-label': `Price of ${model}`, onSubmit: submit },
    h('bdi', { title: model }, model),
    h(Amount, { name: 'input', placeholder: 'input', 'aria-label': 'Input price', required: true }),
    h(Amount, { name: 'output', placeholder: 'output', 'aria-label': 'Output price', required: true }),
    h(Button, { type: 'submit', 'aria-disabled': busy }, busy ? 'Repricing…' : 'Set price'),
    h(Failure, { text: error }))
}

function UnknownModels({ report: { unknown_models: models, assumed_rate: rate } }) {
  const text = `These count at ${exact(rate.input)} for input and ${exact(rate.output)} for output, per million ` +
    'tokens. Enter the real prices, or 0 for a free model.'
  return models.length > 0 && h(Section, { title: 'Unknown models' },
    h(Note, { text }),
    models.slice(0, MAX_ROWS).map(model => h(PriceForm, { key: model, model })))
}

// What is being typed is kept apart from the stored limit, so that a refresh cannot overwrite it.
function LimitField({ report, per }) {
  const { key, adjective } = PERIODS[per]
  const [draft, setDraft] = React.useState(null)
  const { send, error, clear } = useChange()
  const id = React.useId()
  const edit = text => {
    setDraft(text)
    clear()
  }
  const submit = async event => {
    event.preventDefault()
    event.currentTarget.elements[key].focus()
    if (draft !== null && (await send('/budget', { [key]: draft.trim() || 0 }))) setDraft(null)
  }
  const unsaved = draft !== null && `Not saved yet: the limit is still ${report[key] ? exact(report[key]) : 'none'}.`
  return h('form', { className: 'cs-control', onSubmit: submit },
    h('label', { htmlFor: id }, `${adjective} limit`),
    h('div', { className: 'cs-actions' },
      h(Amount, {
        id,
        name: key,
        placeholder: 'none',
        'aria-invalid': Boolean(error),
        value: draft ?? (report[key] ? exact(report[key]).replace(/[$,]/g, '') : ''),
        onFocus: event => event.target.select(),
        onChange: event => edit(event.target.value),
        onKeyDown: event => event.key === 'Escape' && edit(null)
      }),
      draft !== null && h(Button, { type: 'submit' }, draft.trim() ? 'Set' : 'Remove')),
    h(Failure, { text: error ?? unsaved }))
}

function Choice({ report, label, setting, options }) {
  const { send, error } = useChange()
  const choose = key => () => send('/budget', { [setting]: key })
  const option = ([key, text]) =>
    h(Button, { key, 'aria-pressed': key === report[setting], onClick: choose(key) }, text)
  return h('div', { className: 'cs-control', role: 'group', 'aria-label': label },
    h('span', null, label),
    h('div', { className: 'cs-choice' }, Object.entries(options).map(option)),
    h(Failure, { text: error }))
}

const Controls = ({ report }) =>
  h(Section, { title: 'Budget', aside: 'for all profiles' },
    Object.keys(PERIODS).map(per => h(LimitField, { key: per, report, per })),
    h(Choice, { report, label: 'Mode', setting: 'enforce', options: { block: 'Block', warn: 'Warn', off: 'Off' } }),
    h(Choice, { report, label: 'Profiles', setting: 'scope', options: { fleet: 'Together', profile: 'Each' } }))
