// The small components that the others are made of. No host compiles these files, so there is no JSX.
const h = (...args) => React.createElement(...args)

// Each level has a shape of its own, so that nobody has to tell them apart by colour.
const CIRCLE = 'M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13'
const ICONS = {
  no_limit: `${CIRCLE}M8 7.5V11M8 5v.01`,
  ok: `${CIRCLE}M5.3 8.2l1.9 1.9 3.5-3.9`,
  near: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01',
  paused: `${CIRCLE}M6.5 5.8v4.4M9.5 5.8v4.4`,
  over: `${CIRCLE}M8 4.8v3.7M8 11v.01`,
  blocked: 'M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8H5.3l-3.8-3.8V5.3zM5 8h6',
  down: `${CIRCLE}M3.4 12.6l9.2-9.2`
}

const Icon = ({ level }) =>
  h('svg', { className: 'cs-icon', viewBox: '0 0 16 16', 'aria-hidden': true }, h('path', { d: ICONS[level] }))

// The binary puts commands between backticks.
const Note = ({ text, ...props }) =>
  h('p', { className: 'cs-note', 'data-selectable-text': true, ...props },
    ...text.split('`').map((part, index) => (index % 2 ? h('code', null, part) : part)))

const Failure = ({ text }) => text && h(Note, { role: 'alert', className: 'cs-note cs-failure', text })
const Button = props => h('button', { type: 'button', ...props })

const Amount = props =>
  h('span', { className: 'cs-amount' }, '$', h('input', { inputMode: 'decimal', autoComplete: 'off', ...props }))

const Section = ({ title, aside, children }) =>
  h('section', { 'aria-label': title }, h('header', null, h('h3', null, title), h('small', null, aside)), children)

// Buttons are keyed by place, so that the focus stays when one takes over from another.
const Banner = ({ level, title, notes, actions, error }) =>
  h('div', { className: 'cs-banner', 'data-tone': level },
    h(Icon, { level }),
    h('div', { 'aria-live': 'polite' }, h('h2', null, title), notes.map((text, key) => text && h(Note, { key, text }))),
    actions.length > 0 &&
      h('div', { className: 'cs-actions' }, actions.map(([label, onClick], key) => h(Button, { key, onClick }, label))),
    h(Failure, { text: error }))

// Draws the filled part of a bar, with the assumed spend hatched. `along` is the CSS property that gives its length.
function Fill({ usd, assumed = 0, along, whole }) {
  return h('span', { className: 'cs-fill', style: { [along]: `${share(usd, whole)}%` }, hidden: !usd },
    h('span', { className: 'cs-known', style: { flexGrow: 100 - share(assumed, usd) } }),
    h('span', { className: 'cs-assumed', style: { flexGrow: share(assumed, usd) } }))
}

const Row = ({ name, tag, value, title, tone, ...fill }) =>
  h('li', { className: 'cs-row', title, 'data-tone': tone },
    h('bdi', null, name), tag && h('small', null, tag), h('span', null, value),
    h('span', { className: 'cs-track' }, h(Fill, { along: 'width', ...fill })))
