name: tallyseal
