// Stands in for @hermes/plugin-sdk. It has only what the pane may use: the names that both
// Hermes 0.20.3 and 0.23 export, taking the same properties. Any other import fails the build.
import { QueryClient } from '@tanstack/react-query'
import { createElement as h } from 'react'

export { useMutation, useQuery } from '@tanstack/react-query'

export const queryClient = new QueryClient({ defaultOptions: { queries: { refetchOnWindowFocus: false, staleTime: 60_000 } } })

export const host = {
  onEvent(type, listener) {
    addEventListener(type, listener)
    return () => removeEventListener(type, listener)
  }
}

export const Button = ({ variant, size, ...props }) => h('button', { className: `sdk-button sdk-${variant}`, ...props })

export const Input = ({ prefix, size, ...props }) => h('div', { className: 'sdk-input' }, h('span', null, prefix), h('input', props))

export const SegmentedControl = ({ className, options, value, onChange }) =>
  h('div', { className: `sdk-segments ${className}` }, options.map(({ id, label }) =>
    h('button', { key: id, type: 'button', 'aria-pressed': id === value, onClick: () => onChange(id) }, label)))
