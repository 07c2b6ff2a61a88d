# How `sam build` makes the layers. SAM's own Python builder ships no bytecode, and since Lambda's
# /opt is read-only, every cold start would compile all that it imports.

# Only Python 3.13 writes the functions' bytecode. uv fetches it where it is missing.
ifndef LAYER_PYTHON
LAYER_PYTHON := $(shell python3.13 -c 'import pip' >/dev/null 2>&1 && echo python3.13 \
	|| { uv --version >/dev/null 2>&1 && echo uv run -q --no-project --python 3.13 --with pip python; })
endif
ifeq ($(LAYER_PYTHON),)
$(error The build needs python3.13 with pip. Install it, or run `pip install uv` and the build fetches it)
endif

# The wheels that Lambda's Amazon Linux 2023 can load on arm64. Empty means this machine's.
LAYER_PLATFORMS ?= manylinux2014_aarch64 manylinux_2_28_aarch64 manylinux_2_34_aarch64
NOT_FOR_LAMBDA := __main__.py _app.py _cli _mcp _operator sandbox

CLIENT_PYTHONS := 3.11 3.12 3.13 3.14
CLIENT_ARCHITECTURES := x86_64 aarch64
# What the client imports, from requirements.txt: pydantic and httpx, with their dependencies.
CLIENT_PURE := annotated-types|pydantic|typing-extensions|typing-inspection|anyio|certifi|h11|httpcore|httpx|idna
CLIENT_NATIVE := pydantic-core

TARGET = $(ARTIFACTS_DIR)/python
INSTALL = $(LAYER_PYTHON) -m pip install -q --disable-pip-version-check --no-deps --no-compile --only-binary :all:

# SAM's archives keep no file times, so bytecode that is checked against them would never be used.
define add_askwire
	cp -R askwire "$(TARGET)/"
	cd "$(TARGET)/askwire" && rm -rf ../bin $(NOT_FOR_LAMBDA)
	find "$(TARGET)/askwire" \( -name __pycache__ -o -name '.*' \) -prune -exec rm -rf {} +
	$(LAYER_PYTHON) -m compileall -q --invalidation-mode unchecked-hash -d /opt/python "$(TARGET)"
endef

.PHONY: build-Layer build-ClientLayer

build-Layer:
	$(INSTALL) $(LAYER_PLATFORMS:%=--platform %) -r requirements.txt --target "$(TARGET)"
	$(add_askwire)

# A native module's file name holds its Python version and architecture, so one folder can hold them all,
# and each Python loads its own. Lambda's Python 3.11 runs on Amazon Linux 2, which needs manylinux2014.
build-ClientLayer:
	$(INSTALL) $$(grep -E '^($(CLIENT_PURE))==' requirements.txt) --target "$(TARGET)"
	for python in $(CLIENT_PYTHONS); do for architecture in $(CLIENT_ARCHITECTURES); do \
		$(INSTALL) $$(grep -E '^($(CLIENT_NATIVE))==' requirements.txt) --target "$(TARGET).native" \
			--python-version $$python --platform manylinux2014_$$architecture \
		&& cp -R "$(TARGET).native/." "$(TARGET)" && rm -rf "$(TARGET).native" || exit 1; \
	done; done
	$(add_askwire)
