from rsa_lab.cli import main

raise SystemExit(main())
