components:
  schemas:
    AcceptRequest:
      additionalProperties: false
      properties:
        reason:
          description: Why it was meant.
          maxLength: 2000
          pattern: ^[^\x00]*[^\x00\s][^\x00]*$
          title: Reason
          type: string
      required:
      - reason
      title: AcceptRequest
      type: object
    Acceptance:
      properties:
        at:
          format: date-time
          title: At
          type: string
        person:
          anyOf:
          - type: string
          - type: 'null'
          description: Who, if they signed in through the provider.
          title: Person
        reason:
          title: Reason
          type: string
      required:
      - reason
      - at
      - person
      title: Acceptance
      type: object
    AccessibilityOptions:
      additionalProperties: false
      properties:
        items:
          anyOf:
          - minimum: 2
            type: integer
          - const: all
            type: string
          - items:
              type: string
            maxItems: 100000
            minItems: 2
            type: array
          default: 400
          description: 'The pool: how many items, all of them, or their ids.'
          title: Items
        levels:
          default:
          - exact
          - fold_in
          - observed
          description: Empty skips accessibility.
          items:
            enum:
            - exact
            - fold_in
            - observed
            type: string
          maxItems: 10
          title: Levels
          type: array
        margins:
          default: true
          description: False gives verdicts only, several times faster.
          title: Margins
          type: boolean
        normalize:
          default: false
          description: Make item vectors unit length first.
          title: Normalize
          type: boolean
        rivals:
          default: pool
          enum:
          - pool
          - catalog
          title: Rivals
          type: string
        sample:
          default: popular
          enum:
          - popular
          - random
          title: Sample
          type: string
        sets:
          default: []
          description: Sets of item ids to get certificates for.
          items:
            anyOf:
            - items:
                type: string
              maxItems: 1000
              minItems: 1
              type: array
            - $ref: '#/components/schemas/SetQuestion'
          maxItems: 1000
          title: Sets
          type: array
      title: AccessibilityOptions
      type: object
    AccessibilitySection:
      additionalProperties: true
      description: With lists but no item vectors, it has only `interests`, `pool_size`, `pairs` and empty `levels`.
      properties:
        assumption:
          title: Assumption
          type: string
        by_category:
          items:
            $ref: '#/components/schemas/CategoryCell'
          title: By Category
          type: array
        by_similarity:
          items:
            $ref: '#/components/schemas/SimilarityBin'
          title: By Similarity
          type: array
        catalog:
          anyOf:
          - $ref: '#/components/schemas/CatalogSample'
          - type: 'null'
        dimensions:
          title: Dimensions
          type: integer
        effective_rank:
          anyOf:
          - type: integer
          - type: 'null'
          title: Effective Rank
        fold_in_stable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Fold In Stable
        inaccessible_examples:
          items:
            $ref: '#/components/schemas/BlockedSet'
          title: Inaccessible Examples
          type: array
        interests:
          $ref: '#/components/schemas/InterestsSection'
        levels:
          items:
            type: string
          title: Levels
          type: array
        most_blocked_items:
          items:
            $ref: '#/components/schemas/BlockedItem'
          title: Most Blocked Items
          type: array
        observed_ceiling:
          anyOf:
          - type: number
          - type: 'null'
          title: Observed Ceiling
        pairs:
          title: Pairs
          type: integer
        pool_size:
          title: Pool Size
          type: integer
        rivals:
          title: Rivals
          type: string
        sets:
          items:
            $ref: '#/components/schemas/SetProof'
          title: Sets
          type: array
        unreachable:
          $ref: '#/components/schemas/UnreachableSection'
      title: AccessibilitySection
      type: object
    Accuracy:
      additionalProperties: true
      properties:
        after:
          anyOf:
          - type: number
          - type: 'null'
          title: After
        before:
          anyOf:
          - type: number
          - type: 'null'
          title: Before
        lost:
          anyOf:
          - type: number
          - type: 'null'
          title: Lost
        metric:
          title: Metric
          type: string
      required:
      - metric
      - before
      - after
      - lost
      title: Accuracy
      type: object
    AlertView:
      properties:
        audit:
          anyOf:
          - type: string
          - type: 'null'
          description: The audit that last found it.
          title: Audit
        details:
          additionalProperties: true
          description: For a policy's alert, the checks that fail as `breaches`.
          title: Details
          type: object
        fired_at:
          format: date-time
          title: Fired At
          type: string
        id:
          title: Id
          type: string
        kind:
          enum:
          - policy_failed
          - policy_warned
          - audit_failed
          - audit_overdue
          - no_new_snapshot
          - waiver_ended
          title: Kind
          type: string
        message:
          title: Message
          type: string
        model:
          title: Model
          type: string
        monitor:
          anyOf:
          - type: string
          - type: 'null'
          title: Monitor
        reason:
          anyOf:
          - type: string
          - type: 'null'
          description: Why it was closed or dismissed.
          title: Reason
        resolution:
          anyOf:
          - enum:
            - recovered
            - closed
            - dismissed
            type: string
          - type: 'null'
          description: Only `recovered` means that the trouble is over. An alert is `closed` when it no longer applies,
            as when its monitor is paused, and `dismissed` when it is resolved by hand.
          title: Resolution
        resolved_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Resolved At
        resolved_by:
          anyOf:
          - type: string
          - type: 'null'
          description: The name of the key that closed or dismissed it.
          title: Resolved By
        state:
          enum:
          - firing
          - resolved
          title: State
          type: string
      required:
      - id
      - model
      - kind
      - state
      - message
      - monitor
      - audit
      - details
      - fired_at
      - resolved_at
      - resolution
      - resolved_by
      - reason
      title: AlertView
      type: object
    Arm:
      properties:
        impressions:
          title: Impressions
          type: integer
        lists:
          title: Lists
          type: integer
        name:
          title: Name
          type: string
        users:
          title: Users
          type: integer
      required:
      - name
      - users
      - lists
      - impressions
      title: Arm
      type: object
    Arms:
      additionalProperties: false
      properties:
        column:
          description: Of `impressions` or `users`.
          minLength: 1
          title: Column
          type: string
        control:
          minLength: 1
          title: Control
          type: string
        split:
          anyOf:
          - additionalProperties:
              exclusiveMinimum: 0
              type: number
            maxProperties: 1000
            minProperties: 2
            type: object
          - type: 'null'
          default: null
          description: 'Each arm''s planned share. Default: equal.'
          title: Split
        unit:
          default: user
          description: What an arm is drawn for.
          enum:
          - user
          - request
          title: Unit
          type: string
      required:
      - column
      - control
      title: Arms
      type: object
    Attempt:
      properties:
        at:
          format: date-time
          title: At
          type: string
        error:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Null if the receiver accepted the message.
          title: Error
        retry_after:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: The receiver asked for nothing before this.
          title: Retry After
        status_code:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          title: Status Code
      required:
      - at
      title: Attempt
      type: object
    AuditRequest:
      additionalProperties: false
      properties:
        baseline:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: 'The audit to compare with. Default: the model''s pinned one. With none pinned and no policy,
            the latest version that did not fail. With a policy, the latest of the last 30 days that passed under
            the same rules or was accepted; else the latest that passed, was accepted or had no policy. The first
            version that did not fail counts as passed. A rolling window is compared with the latest passing one
            that it does not overlap.'
          title: Baseline
        data_as_of:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: 'Orders the model''s versions. Default: now.'
          title: Data As Of
        inputs:
          additionalProperties:
            anyOf:
            - $ref: '#/components/schemas/FileSource'
            - $ref: '#/components/schemas/RowsSource'
            - $ref: '#/components/schemas/UriSource'
            - items:
                anyOf:
                - $ref: '#/components/schemas/FileSource'
                - $ref: '#/components/schemas/RowsSource'
                - $ref: '#/components/schemas/UriSource'
              maxItems: 1000
              minItems: 1
              type: array
          default: {}
          propertyNames:
            enum:
            - ratings
            - item_embeddings
            - user_embeddings
            - item_ids
            - user_ids
            - item_biases
            - recommendations
            - impressions
            - probes
            - items
            - users
            - holdout
            - word_vectors
          title: Inputs
          type: object
        labels:
          default: {}
          maxProperties: 50
          patternProperties:
            ^[A-Za-z0-9_.-]{1,63}$:
              maxLength: 200
              minLength: 1
              pattern: ^[^\x00-\x1f]+$
              type: string
          title: Labels
          type: object
        model:
          default: default
          description: Names a series of versions.
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Model
          type: string
        options:
          $ref: '#/components/schemas/Options'
          default:
            accept_doubts: []
            accessibility:
              items: 400
              levels:
              - exact
              - fold_in
              - observed
              margins: true
              normalize: false
              rivals: pool
              sample: popular
              sets: []
            exclude_seen: true
            experiment: null
            feedback: null
            gini_variant: standard
            group_by: []
            group_names: {}
            holdout_share: null
            ignore_own_model: false
            item_attributes: []
            k: 10
            liked_threshold: null
            min_group_size: 20
            multi_vector: false
            on_id_mismatch: refuse
            policy: null
            popularity_groups: percentile
            probe_stand_in: false
            read: {}
            recommender:
              alpha: 1.0
              factors: 50
              iterations: 15
              name: implicit_als
              regularization: 0.01
            remedies: []
            row_number_ids: false
            sample_users: null
            search_columns: null
            seed: 0
            similarity: dot
            split_by: null
            store_user_rows: true
            timezone: UTC
            watch_categories: []
            weighting: binary
            where: {}
            window: null
        snapshot:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: A stored snapshot, in place of inputs.
          title: Snapshot
        version:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          title: Version
      title: AuditRequest
      type: object
    AuditView:
      properties:
        accepted:
          anyOf:
          - $ref: '#/components/schemas/Acceptance'
          - type: 'null'
          default: null
          description: Set once the change was taken as meant.
        created_at:
          format: date-time
          title: Created At
          type: string
        data_as_of:
          format: date-time
          title: Data As Of
          type: string
        error:
          anyOf:
          - $ref: '#/components/schemas/Problem'
          - type: 'null'
        finished_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Finished At
        id:
          title: Id
          type: string
        labels:
          additionalProperties:
            type: string
          title: Labels
          type: object
        model:
          title: Model
          type: string
        monitor:
          anyOf:
          - type: string
          - type: 'null'
          title: Monitor
        options:
          additionalProperties: true
          title: Options
          type: object
        progress:
          $ref: '#/components/schemas/Progress'
        snapshot:
          title: Snapshot
          type: string
        started_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Started At
        status:
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          type: string
        verdict:
          anyOf:
          - enum:
            - pass
            - fail
            - inconclusive
            type: string
          - type: 'null'
          title: Verdict
        version:
          anyOf:
          - type: string
          - type: 'null'
          title: Version
      required:
      - id
      - status
      - progress
      - error
      - verdict
      - snapshot
      - monitor
      - model
      - version
      - labels
      - data_as_of
      - options
      - created_at
      - started_at
      - finished_at
      title: AuditView
      type: object
    Backfill:
      properties:
        runs:
          items:
            $ref: '#/components/schemas/RunView'
          title: Runs
          type: array
      required:
      - runs
      title: Backfill
      type: object
    BackfillRequest:
      additionalProperties: false
      properties:
        end:
          format: date-time
          title: End
          type: string
        start:
          format: date-time
          title: Start
          type: string
      required:
      - start
      - end
      title: BackfillRequest
      type: object
    BaselineRequest:
      additionalProperties: false
      properties:
        audit:
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f]+$
          title: Audit
          type: string
        reason:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      required:
      - audit
      title: BaselineRequest
      type: object
    BenchmarkRequest:
      additionalProperties: false
      properties:
        data_as_of:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: 'Orders the model''s versions. Default: now.'
          title: Data As Of
        inputs:
          additionalProperties:
            anyOf:
            - $ref: '#/components/schemas/FileSource'
            - $ref: '#/components/schemas/RowsSource'
            - $ref: '#/components/schemas/UriSource'
            - items:
                anyOf:
                - $ref: '#/components/schemas/FileSource'
                - $ref: '#/components/schemas/RowsSource'
                - $ref: '#/components/schemas/UriSource'
              maxItems: 1000
              minItems: 1
              type: array
          default: {}
          propertyNames:
            enum:
            - ratings
            - item_embeddings
            - user_embeddings
            - item_ids
            - user_ids
            - item_biases
            - recommendations
            - impressions
            - probes
            - items
            - users
            - holdout
            - word_vectors
          title: Inputs
          type: object
        labels:
          default: {}
          maxProperties: 50
          patternProperties:
            ^[A-Za-z0-9_.-]{1,63}$:
              maxLength: 200
              minLength: 1
              pattern: ^[^\x00-\x1f]+$
              type: string
          title: Labels
          type: object
        model:
          default: default
          description: Names a series of versions.
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Model
          type: string
        options:
          $ref: '#/components/schemas/Options'
          default:
            accept_doubts: []
            accessibility:
              items: 400
              levels:
              - exact
              - fold_in
              - observed
              margins: true
              normalize: false
              rivals: pool
              sample: popular
              sets: []
            exclude_seen: true
            experiment: null
            feedback: null
            gini_variant: standard
            group_by: []
            group_names: {}
            holdout_share: null
            ignore_own_model: false
            item_attributes: []
            k: 10
            liked_threshold: null
            min_group_size: 20
            multi_vector: false
            on_id_mismatch: refuse
            policy: null
            popularity_groups: percentile
            probe_stand_in: false
            read: {}
            recommender:
              alpha: 1.0
              factors: 50
              iterations: 15
              name: implicit_als
              regularization: 0.01
            remedies: []
            row_number_ids: false
            sample_users: null
            search_columns: null
            seed: 0
            similarity: dot
            split_by: null
            store_user_rows: true
            timezone: UTC
            watch_categories: []
            weighting: binary
            where: {}
            window: null
        recommenders:
          anyOf:
          - items:
              anyOf:
              - enum:
                - random
                - popular
                - user_knn
                - item_knn
                - funk_svd
                - biased_mf
                - implicit_als
                - bpr
                - explicit_als
                - multi_vector
                - tfidf
                - lsi
                - word2vec
                - doc2vec
                - pagerank
                - personalized_pagerank
                type: string
              - $ref: '#/components/schemas/Random'
              - $ref: '#/components/schemas/Popular'
              - $ref: '#/components/schemas/UserKnn'
              - $ref: '#/components/schemas/ItemKnn'
              - $ref: '#/components/schemas/FunkSvd'
              - $ref: '#/components/schemas/BiasedMf'
              - $ref: '#/components/schemas/ImplicitAls'
              - $ref: '#/components/schemas/Bpr'
              - $ref: '#/components/schemas/ExplicitAls'
              - $ref: '#/components/schemas/MultiVector'
              - $ref: '#/components/schemas/Tfidf'
              - $ref: '#/components/schemas/Lsi'
              - $ref: '#/components/schemas/Word2Vec'
              - $ref: '#/components/schemas/Doc2Vec'
              - $ref: '#/components/schemas/PageRank'
              - $ref: '#/components/schemas/PersonalizedPageRank'
            maxItems: 50
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: 'Default: all.'
          title: Recommenders
        snapshot:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: A stored snapshot, in place of inputs.
          title: Snapshot
        version:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          title: Version
      title: BenchmarkRequest
      type: object
    BenchmarkSummary:
      properties:
        created_at:
          format: date-time
          title: Created At
          type: string
        id:
          title: Id
          type: string
        labels:
          additionalProperties:
            type: string
          title: Labels
          type: object
        model:
          title: Model
          type: string
        snapshot:
          title: Snapshot
          type: string
        status:
          description: Once all entries have ended, failed if any did.
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          type: string
        version:
          anyOf:
          - type: string
          - type: 'null'
          title: Version
      required:
      - id
      - status
      - snapshot
      - model
      - version
      - labels
      - created_at
      title: BenchmarkSummary
      type: object
    BenchmarkView:
      properties:
        created_at:
          format: date-time
          title: Created At
          type: string
        entries:
          items:
            $ref: '#/components/schemas/Entry'
          title: Entries
          type: array
        id:
          title: Id
          type: string
        labels:
          additionalProperties:
            type: string
          title: Labels
          type: object
        model:
          title: Model
          type: string
        snapshot:
          title: Snapshot
          type: string
        split:
          anyOf:
          - $ref: '#/components/schemas/Split'
          - type: 'null'
        status:
          description: Once all entries have ended, failed if any did.
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          type: string
        version:
          anyOf:
          - type: string
          - type: 'null'
          title: Version
      required:
      - id
      - status
      - snapshot
      - model
      - version
      - labels
      - created_at
      - split
      - entries
      title: BenchmarkView
      type: object
    BiasedMf:
      additionalProperties: false
      description: Biases and factors of the ratings, by alternating least squares with a penalty for each rating.
      properties:
        factors:
          default: 50
          description: Dimensions of each vector.
          maximum: 1024
          minimum: 1
          title: Factors
          type: integer
        iterations:
          default: 20
          description: Passes over the training data.
          maximum: 1000
          minimum: 1
          title: Iterations
          type: integer
        name:
          const: biased_mf
          title: Name
          type: string
        regularization:
          default: 0.1
          description: Weight of the penalty on squared length.
          maximum: 1000000000.0
          minimum: 1.0e-06
          title: Regularization
          type: number
      required:
      - name
      title: BiasedMf
      type: object
    Binned:
      additionalProperties: false
      description: Groups by a number. Each bin holds its lower edge, and the last also its upper.
      properties:
        bins:
          items:
            type: number
          maxItems: 10001
          minItems: 2
          title: Bins
          type: array
        column:
          title: Column
          type: string
        labels:
          anyOf:
          - items:
              type: string
            maxItems: 10000
            type: array
          - type: 'null'
          default: null
          title: Labels
      required:
      - column
      - bins
      title: Binned
      type: object
    BlamedItem:
      additionalProperties: true
      properties:
        id:
          title: Id
          type: string
        pairs:
          title: Pairs
          type: integer
        title:
          anyOf:
          - type: string
          - type: 'null'
          title: Title
      required:
      - id
      - title
      - pairs
      title: BlamedItem
      type: object
    BlindSpot:
      description: Something that the baseline saw and this audit does not. No rule that it touches can pass.
      properties:
        cause:
          enum:
          - metric
          - grouping
          - hidden
          - users
          - search
          title: Cause
          type: string
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          default: {}
          title: Group
          type: object
        message:
          title: Message
          type: string
        metric:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Null for every metric of users.
          title: Metric
      required:
      - cause
      - message
      title: BlindSpot
      type: object
    BlockedItem:
      additionalProperties: true
      properties:
        blockers:
          items:
            $ref: '#/components/schemas/BlamedItem'
          title: Blockers
          type: array
        id:
          title: Id
          type: string
        partners_lost:
          title: Partners Lost
          type: number
        title:
          anyOf:
          - type: string
          - type: 'null'
          title: Title
      required:
      - id
      - title
      - partners_lost
      - blockers
      title: BlockedItem
      type: object
    BlockedSet:
      additionalProperties: true
      properties:
        blockers:
          items:
            $ref: '#/components/schemas/WeightedItem'
          title: Blockers
          type: array
        items:
          items:
            $ref: '#/components/schemas/NamedItem'
          title: Items
          type: array
      required:
      - items
      - blockers
      title: BlockedSet
      type: object
    Blocking:
      additionalProperties: true
      description: 'A refutation: convex weights over a set''s items and over some rivals, whose weighted sums meet.'
      properties:
        blockers:
          additionalProperties:
            type: number
          title: Blockers
          type: object
        weights:
          additionalProperties:
            type: number
          title: Weights
          type: object
      required:
      - weights
      - blockers
      title: Blocking
      type: object
    Bpr:
      additionalProperties: false
      description: Bayesian personalised ranking of liked items above the rest, by `implicit`.
      properties:
        factors:
          default: 50
          description: Dimensions of each vector.
          maximum: 1024
          minimum: 1
          title: Factors
          type: integer
        iterations:
          default: 100
          description: Passes over the training data.
          maximum: 1000
          minimum: 1
          title: Iterations
          type: integer
        learning_rate:
          default: 0.01
          description: Step size of gradient descent.
          exclusiveMinimum: 0
          maximum: 1
          title: Learning Rate
          type: number
        name:
          const: bpr
          title: Name
          type: string
        regularization:
          default: 0.01
          description: Weight of the penalty on squared length.
          maximum: 1000000000.0
          minimum: 1.0e-06
          title: Regularization
          type: number
      required:
      - name
      title: Bpr
      type: object
    ByDay:
      description: A failing metric of a window.
      properties:
        days:
          items:
            $ref: '#/components/schemas/Day'
          title: Days
          type: array
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          default: {}
          title: Group
          type: object
        message:
          title: Message
          type: string
        metric:
          title: Metric
          type: string
      required:
      - metric
      - days
      - message
      title: ByDay
      type: object
    CatalogSample:
      additionalProperties: true
      properties:
        fold_in_stable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Fold In Stable
        items:
          title: Items
          type: integer
        pairs:
          title: Pairs
          type: integer
        sampled_pairs:
          title: Sampled Pairs
          type: integer
      required:
      - items
      - pairs
      - sampled_pairs
      - fold_in_stable
      title: CatalogSample
      type: object
    CategoryCalibration:
      additionalProperties: false
      description: Re-ranks so that a list's categories follow those of the user's likes.
      properties:
        candidates:
          default: 100
          description: How many of a user's best items to choose from.
          maximum: 1000
          minimum: 2
          title: Candidates
          type: integer
        name:
          const: category_calibration
          title: Name
          type: string
        strengths:
          default:
          - 0.25
          - 0.5
          - 0.75
          - 1.0
          description: 0 would leave the model as it is.
          items:
            exclusiveMinimum: 0
            maximum: 1
            type: number
          maxItems: 10
          minItems: 1
          title: Strengths
          type: array
      required:
      - name
      title: CategoryCalibration
      type: object
    CategoryCell:
      additionalProperties: true
      properties:
        category_a:
          title: Category A
          type: string
        category_b:
          title: Category B
          type: string
        exact:
          anyOf:
          - type: number
          - type: 'null'
          title: Exact
        fold_in:
          anyOf:
          - type: number
          - type: 'null'
          title: Fold In
        observed:
          anyOf:
          - type: number
          - type: 'null'
          title: Observed
        pairs:
          title: Pairs
          type: integer
        users_per_pair:
          anyOf:
          - type: number
          - type: 'null'
          title: Users Per Pair
      required:
      - pairs
      - exact
      - fold_in
      - observed
      - users_per_pair
      - category_a
      - category_b
      title: CategoryCell
      type: object
    CategoryPair:
      additionalProperties: true
      properties:
        major:
          title: Major
          type: string
        minor:
          title: Minor
          type: string
        pairs:
          title: Pairs
          type: integer
        served:
          title: Served
          type: number
      required:
      - major
      - minor
      - pairs
      - served
      title: CategoryPair
      type: object
    CategoryShare:
      additionalProperties: true
      properties:
        category:
          title: Category
          type: string
        liked_share:
          title: Liked Share
          type: number
        list_share:
          title: List Share
          type: number
      required:
      - category
      - liked_share
      - list_share
      title: CategoryShare
      type: object
    Cause:
      description: How one group's lists differ from what they were, or from other users' lists.
      properties:
        against:
          enum:
          - same_users
          - baseline_users
          - other_users
          title: Against
          type: string
        by_day:
          default: []
          items:
            $ref: '#/components/schemas/ByDay'
          title: By Day
          type: array
        categories:
          default: []
          items:
            $ref: '#/components/schemas/Moved'
          title: Categories
          type: array
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          default: {}
          title: Group
          type: object
        inputs:
          default: []
          description: How the inputs changed.
          items:
            type: string
          title: Inputs
          type: array
        items:
          default: []
          items:
            $ref: '#/components/schemas/Moved'
          title: Items
          type: array
        lines:
          description: All this in sentences, the most telling first.
          items:
            type: string
          title: Lines
          type: array
        list_change:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: Mean share of a list that was replaced.
          title: List Change
        list_change_overall:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: The same among the other users.
          title: List Change Overall
        subject:
          default: users
          description: What `group` is a group of.
          enum:
          - users
          - items
          - pairs
          title: Subject
          type: string
        users:
          title: Users
          type: integer
      required:
      - users
      - against
      - lines
      title: Cause
      type: object
    Certificate:
      description: 'A `witness` if the items are accessible together, else `weights` and `blockers`, or `refutations`.


        With `within`, `weights` and `blockers` are a crowd, whose two weighted sums need not meet.'
      properties:
        accessible:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Null only with `within`, when neither proof was found.
          title: Accessible
        blockers:
          anyOf:
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
          default: null
          title: Blockers
        items:
          items:
            type: string
          title: Items
          type: array
        margin:
          anyOf:
          - type: number
          - type: 'null'
          description: Of the items as the very top of a list, whatever `within`.
          title: Margin
        refutations:
          anyOf:
          - items:
              $ref: '#/components/schemas/Blocking'
            type: array
          - type: 'null'
          default: null
          description: With `within`. No two share a blocker.
          title: Refutations
        rivals:
          description: '`catalog` also when the pool is all of it.'
          enum:
          - pool
          - catalog
          title: Rivals
          type: string
        weights:
          anyOf:
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
          default: null
          title: Weights
        within:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          title: Within
        witness:
          anyOf:
          - items:
              type: number
            type: array
          - type: 'null'
          default: null
          title: Witness
      required:
      - items
      - accessible
      - margin
      - rivals
      title: Certificate
      type: object
    Change:
      description: One metric row against the baseline's. `before` and `after` are over what the two audits share.
      properties:
        after:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: After
        after_interval:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - type: number
            - type: number
            type: array
          - type: 'null'
          default: null
          title: After Interval
        before:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Before
        before_interval:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - type: number
            - type: number
            type: array
          - type: 'null'
          default: null
          title: Before Interval
        change:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: After less before.
          title: Change
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          default: {}
          title: Group
          type: object
        interval:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - type: number
            - type: number
            type: array
          - type: 'null'
          default: null
          description: 95% interval of the change.
          title: Interval
        n:
          title: N
          type: integer
        name:
          title: Name
          type: string
        paired:
          default: false
          description: Measured on shared users or pool items, not on whole reports.
          title: Paired
          type: boolean
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Reason
        status:
          enum:
          - compared
          - small_group
          - new_group
          - missing
          - incomparable
          title: Status
          type: string
        subject:
          enum:
          - users
          - items
          - pairs
          title: Subject
          type: string
        worsening:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: The change, signed so that positive is worse.
          title: Worsening
      required:
      - name
      - subject
      - status
      - n
      title: Change
      type: object
    Cheapest:
      additionalProperties: true
      description: The remedy that passes the policy at the least loss of accuracy. Both are null if none passes.
      properties:
        message:
          title: Message
          type: string
        remedy:
          anyOf:
          - type: string
          - type: 'null'
          title: Remedy
        strength:
          anyOf:
          - type: number
          - type: 'null'
          title: Strength
      required:
      - remedy
      - strength
      - message
      title: Cheapest
      type: object
    Check:
      description: 'A bound applied to one group. `value` is what is bounded: the metric, its gap or its worsening.'
      properties:
        after:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: After
        before:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: For a change, the baseline's value.
          title: Before
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          default: {}
          title: Group
          type: object
        interval:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - type: number
            - type: number
            type: array
          - type: 'null'
          default: null
          description: Corrected for the number of checks in the policy.
          title: Interval
        rates:
          default: []
          items:
            $ref: '#/components/schemas/Rate'
          title: Rates
          type: array
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Reason
        result:
          enum:
          - pass
          - fail
          - inconclusive
          - not_judged
          title: Result
          type: string
        searched:
          default: false
          description: The group is a cell of the search.
          title: Searched
          type: boolean
        unsure:
          default: false
          description: 'Not judged because of `unsure: skip`.'
          title: Unsure
          type: boolean
        users:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: How many users the check rests on.
          title: Users
        value:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Value
        versus:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: string
              - type: 'null'
            type: object
          - type: 'null'
          default: null
          description: For a gap, the best group; `group` is the worst.
          title: Versus
        waived:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: The waiver that keeps this result out of the verdict.
          title: Waived
      required:
      - result
      title: Check
      type: object
    Comparison:
      properties:
        baseline:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: The id of the baseline audit.
          title: Baseline
        baseline_version:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Baseline Version
        blind_spots:
          default: []
          items:
            $ref: '#/components/schemas/BlindSpot'
          title: Blind Spots
          type: array
        changes:
          items:
            $ref: '#/components/schemas/Change'
          title: Changes
          type: array
        everyone:
          default: []
          description: Paired changes again, between the two whole reports, where users came or went.
          items:
            $ref: '#/components/schemas/Change'
          title: Everyone
          type: array
        metrics:
          default: []
          description: Rows that take both audits, such as `stale_share`.
          items:
            $ref: '#/components/schemas/MetricRow'
          title: Metrics
          type: array
        new_categories:
          default: []
          items:
            $ref: '#/components/schemas/NewCategory'
          title: New Categories
          type: array
        on_new_holdout:
          default: []
          description: Accuracy against that of the baseline's lists on this audit's holdout, if that differs.
          items:
            $ref: '#/components/schemas/Change'
          title: On New Holdout
          type: array
        pairs:
          anyOf:
          - $ref: '#/components/schemas/PairChanges'
          - type: 'null'
          default: null
        shared_pool_items:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          title: Shared Pool Items
        shared_users:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: Null without both per-user tables.
          title: Shared Users
        warnings:
          default: []
          items:
            $ref: '#/components/schemas/ReportWarning'
          title: Warnings
          type: array
      required:
      - changes
      title: Comparison
      type: object
    CurvePoint:
      additionalProperties: true
      properties:
        exposure:
          title: Exposure
          type: number
        items:
          title: Items
          type: number
      required:
      - items
      - exposure
      title: CurvePoint
      type: object
    Day:
      properties:
        at_fault:
          description: The day's own value is beyond the rule's bound.
          title: At Fault
          type: boolean
        day:
          title: Day
          type: string
        users:
          title: Users
          type: integer
        value:
          title: Value
          type: number
      required:
      - day
      - value
      - users
      - at_fault
      title: Day
      type: object
    DeliveryView:
      properties:
        attempts:
          items:
            $ref: '#/components/schemas/Attempt'
          title: Attempts
          type: array
        created_at:
          format: date-time
          title: Created At
          type: string
        event:
          title: Event
          type: string
        id:
          description: Sent as the webhook-id header, the same on every try.
          title: Id
          type: string
        next_attempt_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Next Attempt At
        payload:
          additionalProperties: true
          title: Payload
          type: object
        status:
          enum:
          - pending
          - delivered
          - failed
          title: Status
          type: string
      required:
      - id
      - event
      - payload
      - status
      - attempts
      - next_attempt_at
      - created_at
      title: DeliveryView
      type: object
    Doc2Vec:
      additionalProperties: false
      description: Like tfidf, with a vector for each item's words and labels trained by gensim.
      properties:
        factors:
          default: 50
          description: Dimensions of each vector.
          maximum: 1024
          minimum: 1
          title: Factors
          type: integer
        iterations:
          default: 20
          description: Passes over the training data.
          maximum: 1000
          minimum: 1
          title: Iterations
          type: integer
        name:
          const: doc2vec
          title: Name
          type: string
      required:
      - name
      title: Doc2Vec
      type: object
    Entry:
      properties:
        audit:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Audit
        caveat:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Why a metric does not compare with the others'.
          title: Caveat
        metrics:
          default: []
          items:
            $ref: '#/components/schemas/MetricRow'
          title: Metrics
          type: array
        name:
          title: Name
          type: string
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Why it has no metrics.
          title: Reason
        recommender:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          description: With all its parameters; null for your own model.
          title: Recommender
        status:
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          - skipped
          title: Status
          type: string
      required:
      - name
      - recommender
      - status
      title: Entry
      type: object
    ErasureRequest:
      additionalProperties: false
      properties:
        user_ids:
          items:
            anyOf:
            - pattern: \S
              type: string
            - type: integer
          maxItems: 100000
          minItems: 1
          title: User Ids
          type: array
      required:
      - user_ids
      title: ErasureRequest
      type: object
    ErasureView:
      properties:
        created_at:
          format: date-time
          title: Created At
          type: string
        error:
          anyOf:
          - $ref: '#/components/schemas/Problem'
          - type: 'null'
        finished_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Finished At
        id:
          title: Id
          type: string
        receipt:
          $ref: '#/components/schemas/Receipt'
          description: What has been done so far.
        status:
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          type: string
        users:
          description: How many distinct ids were sent.
          title: Users
          type: integer
      required:
      - id
      - status
      - users
      - receipt
      - error
      - created_at
      - finished_at
      title: ErasureView
      type: object
    EventView:
      properties:
        at:
          format: date-time
          title: At
          type: string
        details:
          additionalProperties: true
          title: Details
          type: object
        id:
          title: Id
          type: string
        key:
          anyOf:
          - type: string
          - type: 'null'
          description: Null for a command on the server, or for the scheduler.
          title: Key
        key_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Key Name
        model:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
        person:
          anyOf:
          - type: string
          - type: 'null'
          description: Who, if they signed in through the provider.
          title: Person
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
        subject:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of what changed.
          title: Subject
        type:
          description: Such as `policy.set`. Later releases may add types.
          title: Type
          type: string
      required:
      - id
      - type
      - at
      - key
      - key_name
      - person
      - model
      - subject
      - reason
      - details
      title: EventView
      type: object
    Events:
      additionalProperties: false
      properties:
        clicked:
          description: Those in clicks. Other rows are left out.
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
            - type: 'null'
          maxItems: 100
          minItems: 1
          title: Clicked
          type: array
        column:
          minLength: 1
          title: Column
          type: string
        shown:
          description: Its values in the rows that are impressions.
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
            - type: 'null'
          maxItems: 100
          minItems: 1
          title: Shown
          type: array
      required:
      - column
      - shown
      - clicked
      title: Events
      type: object
    Experiment:
      properties:
        arms:
          description: The control first.
          items:
            $ref: '#/components/schemas/Arm'
          title: Arms
          type: array
        changes:
          description: '`before` is the control''s value and `after` that of the arm which `group` names.'
          items:
            $ref: '#/components/schemas/Change'
          title: Changes
          type: array
        column:
          title: Column
          type: string
        control:
          title: Control
          type: string
        users_in_several_arms:
          title: Users In Several Arms
          type: integer
      required:
      - column
      - control
      - arms
      - users_in_several_arms
      - changes
      title: Experiment
      type: object
    ExplicitAls:
      additionalProperties: false
      description: Factors of the observed ratings, by alternating least squares with no biases.
      properties:
        center:
          default: true
          description: Subtract the mean of all ratings first.
          title: Center
          type: boolean
        factors:
          default: 32
          description: Dimensions of each vector.
          maximum: 1024
          minimum: 1
          title: Factors
          type: integer
        folds:
          default: 3
          description: Folds of the cross-validation.
          maximum: 20
          minimum: 2
          title: Folds
          type: integer
        iterations:
          default: 15
          description: Passes over the training data.
          maximum: 1000
          minimum: 1
          title: Iterations
          type: integer
        name:
          const: explicit_als
          title: Name
          type: string
        regularization:
          anyOf:
          - description: Weight of the penalty on squared length.
            maximum: 1000000000.0
            minimum: 1.0e-06
            type: number
          - items:
              description: Weight of the penalty on squared length.
              maximum: 1000000000.0
              minimum: 1.0e-06
              type: number
            maxItems: 20
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: 'One penalty, or several to cross-validate. Default: 1, 3, 10 and 30 times the ratings''
            standard deviation.'
          title: Regularization
        unit_length:
          default: none
          description: 'items: item vectors, after training. both: both sides, after every pass.'
          enum:
          - none
          - items
          - both
          title: Unit Length
          type: string
      required:
      - name
      title: ExplicitAls
      type: object
    Fairness:
      additionalProperties: true
      description: The metric that a remedy aims at, for the group that was worst served before it.
      properties:
        after:
          anyOf:
          - type: number
          - type: 'null'
          title: After
        before:
          title: Before
          type: number
        gained:
          anyOf:
          - type: number
          - type: 'null'
          title: Gained
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          title: Group
          type: object
        metric:
          title: Metric
          type: string
      required:
      - metric
      - group
      - before
      - after
      - gained
      title: Fairness
      type: object
    FileReading:
      additionalProperties: true
      properties:
        bias_columns:
          items:
            type: integer
          title: Bias Columns
          type: array
        columns:
          additionalProperties:
            type: string
          title: Columns
          type: object
        encoding:
          title: Encoding
          type: string
        format:
          title: Format
          type: string
        header:
          title: Header
          type: boolean
        layout:
          title: Layout
          type: string
        name:
          title: Name
          type: string
        rows:
          title: Rows
          type: integer
        selected:
          title: Selected
          type: string
        separator:
          anyOf:
          - type: string
          - type: 'null'
          title: Separator
        shape:
          items:
            type: integer
          title: Shape
          type: array
        unused:
          items:
            type: string
          title: Unused
          type: array
      title: FileReading
      type: object
    FileSource:
      additionalProperties: false
      properties:
        file:
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f]+$
          title: File
          type: string
        name:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          title: Name
      required:
      - file
      title: FileSource
      type: object
    FileView:
      properties:
        created_at:
          format: date-time
          title: Created At
          type: string
        id:
          title: Id
          type: string
        name:
          title: Name
          type: string
        sha256:
          title: Sha256
          type: string
        size:
          title: Size
          type: integer
      required:
      - id
      - name
      - sha256
      - size
      - created_at
      title: FileView
      type: object
    Finding:
      properties:
        code:
          title: Code
          type: string
        evidence:
          additionalProperties: true
          default: {}
          title: Evidence
          type: object
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          default: {}
          title: Group
          type: object
        message:
          title: Message
          type: string
        metric:
          title: Metric
          type: string
        severity:
          enum:
          - info
          - warn
          title: Severity
          type: string
      required:
      - code
      - severity
      - metric
      - message
      title: Finding
      type: object
    FunkSvd:
      additionalProperties: false
      description: Biases and factors of the ratings, learnt one factor at a time by gradient descent.
      properties:
        factors:
          default: 50
          description: Dimensions of each vector.
          maximum: 1024
          minimum: 1
          title: Factors
          type: integer
        iterations:
          default: 100
          description: Passes over the training data.
          maximum: 1000
          minimum: 1
          title: Iterations
          type: integer
        learning_rate:
          default: 0.001
          description: Step size of gradient descent.
          exclusiveMinimum: 0
          maximum: 1
          title: Learning Rate
          type: number
        name:
          const: funk_svd
          title: Name
          type: string
        regularization:
          default: 0.015
          description: Weight of the penalty on squared length.
          maximum: 1000000000.0
          minimum: 1.0e-06
          title: Regularization
          type: number
      required:
      - name
      title: FunkSvd
      type: object
    GroupCategories:
      additionalProperties: true
      properties:
        categories:
          items:
            $ref: '#/components/schemas/CategoryShare'
          title: Categories
          type: array
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          title: Group
          type: object
      required:
      - group
      - categories
      title: GroupCategories
      type: object
    GroupSize:
      properties:
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          title: Group
          type: object
        size:
          title: Size
          type: integer
      required:
      - group
      - size
      title: GroupSize
      type: object
    Head:
      additionalProperties: true
      description: The most rated fifth of the catalogue.
      properties:
        items:
          title: Items
          type: integer
        list_share:
          title: List Share
          type: number
        rating_share:
          title: Rating Share
          type: number
      required:
      - items
      - rating_share
      - list_share
      title: Head
      type: object
    HistoryPoint:
      properties:
        audit:
          title: Audit
          type: string
        data_as_of:
          format: date-time
          title: Data As Of
          type: string
        doubt:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: The code of the warning for which the value is withheld.
          title: Doubt
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          default: {}
          title: Group
          type: object
        interval:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - type: number
            - type: number
            type: array
          - type: 'null'
          default: null
          title: Interval
        n:
          title: N
          type: integer
        name:
          title: Name
          type: string
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Reason
        subject:
          enum:
          - users
          - items
          - pairs
          title: Subject
          type: string
        value:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Value
        verdict:
          anyOf:
          - enum:
            - pass
            - fail
            - inconclusive
            type: string
          - type: 'null'
          title: Verdict
        version:
          anyOf:
          - type: string
          - type: 'null'
          title: Version
        withheld:
          default: false
          description: There is no value because the group is under min_group_size.
          title: Withheld
          type: boolean
      required:
      - name
      - subject
      - n
      - audit
      - version
      - data_as_of
      - verdict
      title: HistoryPoint
      type: object
    HistoryUse:
      additionalProperties: true
      description: The share of a list that is in the top lists of its `own` history's parts, and of an `other`'s.
      properties:
        kind:
          enum:
          - used
          - ignored
          - random
          title: Kind
          type: string
        other:
          title: Other
          type: number
        own:
          title: Own
          type: number
      required:
      - kind
      - own
      - other
      title: HistoryUse
      type: object
    IdMatch:
      additionalProperties: true
      properties:
        ids:
          items:
            type: integer
          title: Ids
          type: array
        inputs:
          items:
            type: string
          title: Inputs
          type: array
        matched:
          title: Matched
          type: integer
        side:
          title: Side
          type: string
      required:
      - side
      - inputs
      - ids
      - matched
      title: IdMatch
      type: object
    ImplicitAls:
      additionalProperties: false
      description: Weighted matrix factorisation of liked items, by `implicit`.
      properties:
        alpha:
          default: 1.0
          description: Multiplies the weight of liked items.
          exclusiveMinimum: 0
          maximum: 1000000.0
          title: Alpha
          type: number
        factors:
          default: 50
          description: Dimensions of each vector.
          maximum: 1024
          minimum: 1
          title: Factors
          type: integer
        iterations:
          default: 15
          description: Passes over the training data.
          maximum: 1000
          minimum: 1
          title: Iterations
          type: integer
        name:
          const: implicit_als
          title: Name
          type: string
        regularization:
          default: 0.01
          description: Weight of the penalty on squared length.
          maximum: 1000000000.0
          minimum: 1.0e-06
          title: Regularization
          type: number
      required:
      - name
      title: ImplicitAls
      type: object
    InputDigest:
      additionalProperties: true
      properties:
        name:
          title: Name
          type: string
        sha256:
          title: Sha256
          type: string
      required:
      - name
      - sha256
      title: InputDigest
      type: object
    InterestPair:
      additionalProperties: true
      description: Of the `users` who have both interests, the share whose list serves both, and the mirror's.
      properties:
        category_a:
          title: Category A
          type: string
        category_b:
          title: Category B
          type: string
        mirror:
          title: Mirror
          type: number
        served:
          title: Served
          type: number
        users:
          title: Users
          type: integer
      required:
      - category_a
      - category_b
      - users
      - served
      - mirror
      title: InterestPair
      type: object
    InterestsSection:
      additionalProperties: true
      description: A mirror is what lists of the same length, drawn from the users' own likes, would serve.
      properties:
        mirror:
          anyOf:
          - type: number
          - type: 'null'
          title: Mirror
        pairs_mirror:
          anyOf:
          - type: number
          - type: 'null'
          title: Pairs Mirror
        shortfalls:
          items:
            $ref: '#/components/schemas/InterestPair'
          title: Shortfalls
          type: array
      required:
      - mirror
      - pairs_mirror
      - shortfalls
      title: InterestsSection
      type: object
    ItemKnn:
      additionalProperties: false
      description: Scores an item by the user's ratings of the items most similar to it.
      properties:
        min_neighbors:
          default: 1
          description: Items with fewer neighbours are not listed.
          maximum: 10000
          minimum: 1
          title: Min Neighbors
          type: integer
        name:
          const: item_knn
          title: Name
          type: string
        neighbors:
          default: 100
          description: The most neighbours that one score rests on.
          maximum: 10000
          minimum: 1
          title: Neighbors
          type: integer
      required:
      - name
      title: ItemKnn
      type: object
    Judgement:
      properties:
        baseline:
          anyOf:
          - type: string
          - type: 'null'
          title: Baseline
        caveats:
          default: []
          items:
            type: string
          title: Caveats
          type: array
        rules:
          items:
            $ref: '#/components/schemas/RuleResult'
          title: Rules
          type: array
        verdict:
          enum:
          - pass
          - fail
          - inconclusive
          title: Verdict
          type: string
        waivers:
          default: []
          items:
            $ref: '#/components/schemas/Waiver'
          title: Waivers
          type: array
      required:
      - verdict
      - rules
      - baseline
      title: Judgement
      type: object
    LinkView:
      properties:
        created_at:
          format: date-time
          title: Created At
          type: string
        expires_at:
          format: date-time
          title: Expires At
          type: string
        id:
          title: Id
          type: string
        key:
          description: The id of the key that made it.
          title: Key
          type: string
        state:
          enum:
          - active
          - expired
          - withdrawn
          title: State
          type: string
      required:
      - id
      - state
      - key
      - created_at
      - expires_at
      title: LinkView
      type: object
    LostPair:
      properties:
        item_a:
          title: Item A
          type: string
        item_b:
          title: Item B
          type: string
        title_a:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Title A
        title_b:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Title B
      required:
      - item_a
      - item_b
      title: LostPair
      type: object
    Lsi:
      additionalProperties: false
      description: Like tfidf, in the space of the leading singular vectors.
      properties:
        factors:
          default: 50
          description: Dimensions of each vector.
          maximum: 1024
          minimum: 1
          title: Factors
          type: integer
        name:
          const: lsi
          title: Name
          type: string
      required:
      - name
      title: Lsi
      type: object
    MetricDefinition:
      properties:
        better:
          enum:
          - lower
          - higher
          - zero
          title: Better
          type: string
        description:
          title: Description
          type: string
        name:
          title: Name
          type: string
        subject:
          enum:
          - users
          - items
          - pairs
          title: Subject
          type: string
      required:
      - name
      - subject
      - better
      - description
      title: MetricDefinition
      type: object
    MetricRow:
      description: One number. `value` is null, with a `reason`, when it cannot be computed.
      properties:
        doubt:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: The code of the warning for which the value is withheld.
          title: Doubt
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          default: {}
          title: Group
          type: object
        interval:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - type: number
            - type: number
            type: array
          - type: 'null'
          default: null
          title: Interval
        n:
          title: N
          type: integer
        name:
          title: Name
          type: string
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Reason
        subject:
          enum:
          - users
          - items
          - pairs
          title: Subject
          type: string
        value:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Value
        withheld:
          default: false
          description: There is no value because the group is under min_group_size.
          title: Withheld
          type: boolean
      required:
      - name
      - subject
      - n
      title: MetricRow
      type: object
    MixBin:
      additionalProperties: true
      properties:
        high:
          title: High
          type: number
        liked_mix:
          title: Liked Mix
          type: number
        list_mix:
          title: List Mix
          type: number
        low:
          title: Low
          type: number
        users:
          title: Users
          type: integer
      required:
      - low
      - high
      - users
      - liked_mix
      - list_mix
      title: MixBin
      type: object
    ModelView:
      properties:
        baseline:
          anyOf:
          - type: string
          - type: 'null'
          description: The pinned audit.
          title: Baseline
        latest:
          anyOf:
          - $ref: '#/components/schemas/VersionView'
          - type: 'null'
          description: The newest version's audit; of several monitors', the one with the worst verdict.
        name:
          title: Name
          type: string
        policy:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Policy
        state:
          $ref: '#/components/schemas/StateView'
          description: How it stands now. A stored verdict never changes, but this does.
      required:
      - name
      - state
      - policy
      - baseline
      - latest
      title: ModelView
      type: object
    MonitorRequest:
      additionalProperties: false
      properties:
        cron:
          description: A day of the month and a weekday together mean either of them.
          examples:
          - 0 6 * * *
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f]+$
          title: Cron
          type: string
        expected_period_seconds:
          anyOf:
          - maximum: 316224000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: 'Alert after this long with no new snapshot. Default: twice the longest pause of the schedule,
            and at least two days.'
          title: Expected Period Seconds
        inputs:
          additionalProperties:
            anyOf:
            - $ref: '#/components/schemas/UriSource'
            - items:
                $ref: '#/components/schemas/UriSource'
              maxItems: 100
              minItems: 1
              type: array
          default: {}
          description: Pulled on each run. With none, a run audits the model's newest snapshot.
          propertyNames:
            enum:
            - ratings
            - item_embeddings
            - user_embeddings
            - item_ids
            - user_ids
            - item_biases
            - recommendations
            - impressions
            - probes
            - items
            - users
            - holdout
            - word_vectors
          title: Inputs
          type: object
        model:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Model
          type: string
        options:
          $ref: '#/components/schemas/Options'
          default:
            accept_doubts: []
            accessibility:
              items: 400
              levels:
              - exact
              - fold_in
              - observed
              margins: true
              normalize: false
              rivals: pool
              sample: popular
              sets: []
            exclude_seen: true
            experiment: null
            feedback: null
            gini_variant: standard
            group_by: []
            group_names: {}
            holdout_share: null
            ignore_own_model: false
            item_attributes: []
            k: 10
            liked_threshold: null
            min_group_size: 20
            multi_vector: false
            on_id_mismatch: refuse
            policy: null
            popularity_groups: percentile
            probe_stand_in: false
            read: {}
            recommender:
              alpha: 1.0
              factors: 50
              iterations: 15
              name: implicit_als
              regularization: 0.01
            remedies: []
            row_number_ids: false
            sample_users: null
            search_columns: null
            seed: 0
            similarity: dot
            split_by: null
            store_user_rows: true
            timezone: UTC
            watch_categories: []
            weighting: binary
            where: {}
            window: null
        policy:
          anyOf:
          - $ref: '#/components/schemas/Policy'
          - type: string
          - type: 'null'
          default: null
          description: 'Default: the model''s policy.'
        timezone:
          default: UTC
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f]+$
          title: Timezone
          type: string
      required:
      - model
      - cron
      title: MonitorRequest
      type: object
    MonitorView:
      properties:
        created_at:
          format: date-time
          title: Created At
          type: string
        cron:
          title: Cron
          type: string
        expected_period_seconds:
          anyOf:
          - type: integer
          - type: 'null'
          title: Expected Period Seconds
        id:
          title: Id
          type: string
        inputs:
          additionalProperties: true
          title: Inputs
          type: object
        model:
          title: Model
          type: string
        next_run_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Next Run At
        next_runs:
          description: The next five scheduled times; none while paused.
          items:
            format: date-time
            type: string
          title: Next Runs
          type: array
        options:
          additionalProperties: true
          title: Options
          type: object
        paused:
          title: Paused
          type: boolean
        policy:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Policy
        schedule_note:
          anyOf:
          - type: string
          - type: 'null'
          description: Set if the schedule may not mean what it seems to.
          title: Schedule Note
        timezone:
          title: Timezone
          type: string
        warnings:
          default: []
          description: Rules that its runs can never judge, or that cannot be meant.
          items:
            type: string
          title: Warnings
          type: array
      required:
      - id
      - model
      - cron
      - timezone
      - options
      - policy
      - inputs
      - expected_period_seconds
      - paused
      - next_run_at
      - next_runs
      - schedule_note
      - created_at
      title: MonitorView
      type: object
    Moved:
      description: A category's or an item's share of the places on some users' lists.
      properties:
        after:
          title: After
          type: number
        before:
          title: Before
          type: number
        name:
          title: Name
          type: string
        title:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Title
      required:
      - name
      - before
      - after
      title: Moved
      type: object
    MovedCategory:
      additionalProperties: true
      description: A category's `share` of the list with this value of the attribute, and with another.
      properties:
        category:
          title: Category
          type: string
        share:
          title: Share
          type: number
        value:
          title: Value
          type: string
        without:
          title: Without
          type: number
      required:
      - value
      - category
      - share
      - without
      title: MovedCategory
      type: object
    MultiVector:
      additionalProperties: false
      description: Like explicit_als, but a user has several vectors and scores an item by the best of them.
      properties:
        balance:
          default: 0.7
          description: How far the top scores of a user's vectors are levelled at the end.
          maximum: 1
          minimum: 0
          title: Balance
          type: number
        factors:
          default: 32
          description: Dimensions of each vector.
          maximum: 1024
          minimum: 2
          title: Factors
          type: integer
        folds:
          default: 3
          description: Folds of the cross-validation.
          maximum: 20
          minimum: 2
          title: Folds
          type: integer
        iterations:
          default: 8
          description: Passes over the training data.
          maximum: 1000
          minimum: 1
          title: Iterations
          type: integer
        name:
          const: multi_vector
          title: Name
          type: string
        regularization:
          anyOf:
          - description: Weight of the penalty on squared length.
            maximum: 1000000000.0
            minimum: 1.0e-06
            type: number
          - items:
              description: Weight of the penalty on squared length.
              maximum: 1000000000.0
              minimum: 1.0e-06
              type: number
            maxItems: 20
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: 'One penalty, or several to cross-validate. Default: 1, 3, 10 and 30 times the ratings''
            standard deviation.'
          title: Regularization
        vectors:
          default: 2
          description: Vectors for each user.
          maximum: 16
          minimum: 2
          title: Vectors
          type: integer
      required:
      - name
      title: MultiVector
      type: object
    NamedItem:
      additionalProperties: true
      properties:
        id:
          title: Id
          type: string
        title:
          anyOf:
          - type: string
          - type: 'null'
          title: Title
      required:
      - id
      - title
      title: NamedItem
      type: object
    NewCategory:
      description: A category that nobody in a group was shown in the baseline.
      properties:
        category:
          title: Category
          type: string
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          title: Group
          type: object
        shown:
          description: How many of the users are shown it now.
          title: Shown
          type: integer
        users:
          title: Users
          type: integer
      required:
      - group
      - category
      - users
      - shown
      title: NewCategory
      type: object
    NewWebhookView:
      properties:
        created_at:
          format: date-time
          title: Created At
          type: string
        disabled_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          description: When a 410 turned it off.
          title: Disabled At
        events:
          items:
            enum:
            - audit.finished
            - alert.firing
            - alert.updated
            - alert.resolved
            - model.state_changed
            type: string
          title: Events
          type: array
        format:
          enum:
          - json
          - slack
          title: Format
          type: string
        id:
          title: Id
          type: string
        model:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
        secret:
          description: Verifies signatures. It is shown only this once.
          title: Secret
          type: string
        url:
          description: For Slack, whose path is a secret, only the host.
          title: Url
          type: string
      required:
      - id
      - url
      - events
      - format
      - model
      - disabled_at
      - created_at
      - secret
      title: NewWebhookView
      type: object
    Options:
      additionalProperties: false
      properties:
        accept_doubts:
          default: []
          description: Codes of doubts that you have checked, and that withhold nothing.
          items:
            type: string
          maxItems: 50
          title: Accept Doubts
          type: array
        accessibility:
          $ref: '#/components/schemas/AccessibilityOptions'
          default:
            items: 400
            levels:
            - exact
            - fold_in
            - observed
            margins: true
            normalize: false
            rivals: pool
            sample: popular
            sets: []
        exclude_seen:
          default: true
          description: Leave a user's rated items out of computed lists.
          title: Exclude Seen
          type: boolean
        experiment:
          anyOf:
          - $ref: '#/components/schemas/Arms'
          - type: 'null'
          default: null
          description: The arms of an A/B test in `impressions`.
        feedback:
          anyOf:
          - enum:
            - explicit
            - implicit
            type: string
          - type: 'null'
          default: null
          description: 'Default: explicit when a column is named as a rating.'
          title: Feedback
        gini_variant:
          default: standard
          enum:
          - standard
          - population
          - listed
          - listed_population
          title: Gini Variant
          type: string
        group_by:
          default: []
          description: Columns of the users table.
          items:
            anyOf:
            - type: string
            - $ref: '#/components/schemas/Binned'
            - items:
                anyOf:
                - type: string
                - $ref: '#/components/schemas/Binned'
              maxItems: 10
              minItems: 1
              type: array
          maxItems: 50
          title: Group By
          type: array
        group_names:
          additionalProperties:
            additionalProperties:
              maxLength: 200
              minLength: 1
              type: string
            maxProperties: 10000
            type: object
          default: {}
          description: Readable names for labels, by group key.
          maxProperties: 1000
          title: Group Names
          type: object
        holdout_share:
          anyOf:
          - exclusiveMaximum: 1
            exclusiveMinimum: 0
            type: number
          - type: 'null'
          default: null
          description: With no holdout, set this share of each user's ratings aside as one.
          title: Holdout Share
        ignore_own_model:
          default: false
          description: Train the recommender even though embeddings or lists came.
          title: Ignore Own Model
          type: boolean
        item_attributes:
          default: []
          description: Further columns of the items table for content and graph models.
          items:
            type: string
          maxItems: 50
          title: Item Attributes
          type: array
        k:
          default: 10
          description: Length of each user's list.
          minimum: 1
          title: K
          type: integer
        liked_threshold:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: 'Default: each user''s own mean rating.'
          title: Liked Threshold
        min_group_size:
          default: 20
          description: Smaller groups show their size and no values.
          minimum: 1
          title: Min Group Size
          type: integer
        multi_vector:
          default: false
          description: A repeated id in user_embeddings is a further vector.
          title: Multi Vector
          type: boolean
        on_id_mismatch:
          default: refuse
          description: What to do when two inputs share under half of the smaller one's ids.
          enum:
          - refuse
          - intersect
          title: On Id Mismatch
          type: string
        policy:
          anyOf:
          - $ref: '#/components/schemas/Policy'
          - type: string
          - type: 'null'
          default: null
          description: 'An object, YAML text or `starter`. The service''s default: the model''s policy.'
        popularity_groups:
          default: percentile
          enum:
          - percentile
          - majority
          title: Popularity Groups
          type: string
        probe_stand_in:
          default: false
          description: Probe the recommender, if it can score a new history.
          title: Probe Stand In
          type: boolean
        read:
          additionalProperties:
            $ref: '#/components/schemas/ReadOptions'
          default: {}
          description: How to read the files of each role.
          propertyNames:
            enum:
            - ratings
            - item_embeddings
            - user_embeddings
            - item_ids
            - user_ids
            - item_biases
            - recommendations
            - impressions
            - probes
            - items
            - users
            - holdout
            - word_vectors
          title: Read
          type: object
        recommender:
          anyOf:
          - enum:
            - random
            - popular
            - user_knn
            - item_knn
            - funk_svd
            - biased_mf
            - implicit_als
            - bpr
            - explicit_als
            - multi_vector
            - tfidf
            - lsi
            - word2vec
            - doc2vec
            - pagerank
            - personalized_pagerank
            type: string
          - $ref: '#/components/schemas/Random'
          - $ref: '#/components/schemas/Popular'
          - $ref: '#/components/schemas/UserKnn'
          - $ref: '#/components/schemas/ItemKnn'
          - $ref: '#/components/schemas/FunkSvd'
          - $ref: '#/components/schemas/BiasedMf'
          - $ref: '#/components/schemas/ImplicitAls'
          - $ref: '#/components/schemas/Bpr'
          - $ref: '#/components/schemas/ExplicitAls'
          - $ref: '#/components/schemas/MultiVector'
          - $ref: '#/components/schemas/Tfidf'
          - $ref: '#/components/schemas/Lsi'
          - $ref: '#/components/schemas/Word2Vec'
          - $ref: '#/components/schemas/Doc2Vec'
          - $ref: '#/components/schemas/PageRank'
          - $ref: '#/components/schemas/PersonalizedPageRank'
          default:
            alpha: 1.0
            factors: 50
            iterations: 15
            name: implicit_als
            regularization: 0.01
          description: Trained when only ratings come.
          title: Recommender
        remedies:
          anyOf:
          - type: boolean
          - items:
              anyOf:
              - enum:
                - multi_vector
                - category_calibration
                - popularity_calibration
                type: string
              - $ref: '#/components/schemas/Refit'
              - $ref: '#/components/schemas/CategoryCalibration'
              - $ref: '#/components/schemas/PopularityCalibration'
            maxItems: 10
            type: array
          default: []
          description: Remedies to try; true tries all.
          title: Remedies
        row_number_ids:
          default: false
          description: Number the rows of arrays that have no ids.
          title: Row Number Ids
          type: boolean
        sample_users:
          anyOf:
          - minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: Measure a stable sample of this many users. Small groups stay whole.
          title: Sample Users
        search_columns:
          anyOf:
          - items:
              type: string
            maxItems: 1000
            type: array
          - type: 'null'
          default: null
          description: 'Columns of the users table to search for harm. Default: all.'
          title: Search Columns
        seed:
          default: 0
          description: Seeds every random choice.
          exclusiveMaximum: 4294967296
          minimum: 0
          title: Seed
          type: integer
        similarity:
          default: dot
          description: How vectors score items.
          enum:
          - dot
          - cosine
          title: Similarity
          type: string
        split_by:
          anyOf:
          - minLength: 1
            type: string
          - type: 'null'
          default: null
          description: A column that names segments, each with its own catalogue.
          title: Split By
        store_user_rows:
          default: true
          description: Keep the table with a row for each user.
          title: Store User Rows
          type: boolean
        timezone:
          default: UTC
          description: Of a log's times that have none, and of days.
          maxLength: 64
          title: Timezone
          type: string
        watch_categories:
          default: []
          description: Categories to give `shown_rate` for.
          items:
            type: string
          maxItems: 50
          title: Watch Categories
          type: array
        weighting:
          default: binary
          description: Weight of a liked item.
          enum:
          - binary
          - log
          - raw
          title: Weighting
          type: string
        where:
          additionalProperties:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - items:
                  anyOf:
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: string
                  - type: 'null'
                maxItems: 100000
                minItems: 1
                type: array
              - type: 'null'
            maxProperties: 50
            type: object
          default: {}
          description: Role → column → the value, or values, of the rows to keep.
          propertyNames:
            enum:
            - ratings
            - item_embeddings
            - user_embeddings
            - item_ids
            - user_ids
            - item_biases
            - recommendations
            - impressions
            - probes
            - items
            - users
            - holdout
            - word_vectors
          title: Where
          type: object
        window:
          anyOf:
          - $ref: '#/components/schemas/Window'
          - type: 'null'
          default: null
          description: The span of `impressions` to audit.
      title: Options
      type: object
    PageRank:
      additionalProperties: false
      description: Lists the items most visited by a random walk over users, liked items and item attributes.
      properties:
        damping:
          default: 0.85
          description: The chance that a walk takes another step.
          exclusiveMinimum: 0
          maximum: 0.99
          title: Damping
          type: number
        name:
          const: pagerank
          title: Name
          type: string
      required:
      - name
      title: PageRank
      type: object
    Page_AlertView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/AlertView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[AlertView]
      type: object
    Page_AuditView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/AuditView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[AuditView]
      type: object
    Page_BenchmarkSummary_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/BenchmarkSummary'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[BenchmarkSummary]
      type: object
    Page_DeliveryView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/DeliveryView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[DeliveryView]
      type: object
    Page_ErasureView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/ErasureView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[ErasureView]
      type: object
    Page_EventView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/EventView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[EventView]
      type: object
    Page_FileView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/FileView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[FileView]
      type: object
    Page_HistoryPoint_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/HistoryPoint'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[HistoryPoint]
      type: object
    Page_LinkView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/LinkView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[LinkView]
      type: object
    Page_MetricDefinition_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/MetricDefinition'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[MetricDefinition]
      type: object
    Page_ModelView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/ModelView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[ModelView]
      type: object
    Page_MonitorView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/MonitorView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[MonitorView]
      type: object
    Page_PolicyVersionView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/PolicyVersionView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[PolicyVersionView]
      type: object
    Page_RecommenderDescription_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/RecommenderDescription'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[RecommenderDescription]
      type: object
    Page_RunView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/RunView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[RunView]
      type: object
    Page_SnapshotView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/SnapshotView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[SnapshotView]
      type: object
    Page_WaiverView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/WaiverView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[WaiverView]
      type: object
    Page_WebhookView_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/WebhookView'
          title: Data
          type: array
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      required:
      - data
      - next_cursor
      title: Page[WebhookView]
      type: object
    PairChanges:
      description: Exact accessibility of the pairs whose items are in both pools.
      properties:
        became_accessible:
          title: Became Accessible
          type: integer
        became_inaccessible:
          title: Became Inaccessible
          type: integer
        lost:
          description: The most popular pairs that became inaccessible.
          items:
            $ref: '#/components/schemas/LostPair'
          title: Lost
          type: array
        shared:
          title: Shared
          type: integer
      required:
      - shared
      - became_inaccessible
      - became_accessible
      - lost
      title: PairChanges
      type: object
    PartitionCount:
      properties:
        done:
          title: Done
          type: integer
        total:
          title: Total
          type: integer
      required:
      - done
      - total
      title: PartitionCount
      type: object
    PersonalizedPageRank:
      additionalProperties: false
      description: Like pagerank, with a walk for each user that always restarts at that user.
      properties:
        damping:
          default: 0.85
          description: The chance that a walk takes another step.
          exclusiveMinimum: 0
          maximum: 0.99
          title: Damping
          type: number
        name:
          const: personalized_pagerank
          title: Name
          type: string
      required:
      - name
      title: PersonalizedPageRank
      type: object
    Policy:
      additionalProperties: false
      properties:
        rules:
          items:
            $ref: '#/components/schemas/Rule'
          maxItems: 200
          minItems: 1
          title: Rules
          type: array
      required:
      - rules
      title: Policy
      type: object
    PolicySource:
      description: Which policy the service judged by.
      properties:
        replaced_version:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: Of the stored policy, if another took its place.
          title: Replaced Version
        source:
          description: '`model` for the stored one, else `options` or `monitor`.'
          title: Source
          type: string
        version:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: Of the stored policy, if that judged.
          title: Version
      required:
      - source
      title: PolicySource
      type: object
    PolicyVersionView:
      properties:
        created_at:
          format: date-time
          title: Created At
          type: string
        key:
          anyOf:
          - type: string
          - type: 'null'
          title: Key
        person:
          anyOf:
          - type: string
          - type: 'null'
          description: Who, if they signed in through the provider.
          title: Person
        policy:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          description: Null where the policy was removed.
          title: Policy
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
        text:
          anyOf:
          - type: string
          - type: 'null'
          description: As it was sent.
          title: Text
        version:
          title: Version
          type: integer
      required:
      - version
      - policy
      - text
      - key
      - person
      - reason
      - created_at
      title: PolicyVersionView
      type: object
    Popular:
      additionalProperties: false
      description: Draws each list at random from the most popular items that the user may be shown.
      properties:
        name:
          const: popular
          title: Name
          type: string
        pool:
          anyOf:
          - maximum: 1000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: 'How many to draw from, and at least k. Default: a fifth of the catalogue, up to 100.'
          title: Pool
      required:
      - name
      title: Popular
      type: object
    PopularityCalibration:
      additionalProperties: false
      description: Re-ranks so that a list's items are as popular as those that the user rated.
      properties:
        candidates:
          default: 100
          description: How many of a user's best items to choose from.
          maximum: 1000
          minimum: 2
          title: Candidates
          type: integer
        name:
          const: popularity_calibration
          title: Name
          type: string
        strengths:
          default:
          - 0.25
          - 0.5
          - 0.75
          - 1.0
          description: 0 would leave the model as it is.
          items:
            exclusiveMinimum: 0
            maximum: 1
            type: number
          maxItems: 10
          minItems: 1
          title: Strengths
          type: array
      required:
      - name
      title: PopularityCalibration
      type: object
    PopularitySection:
      additionalProperties: true
      properties:
        exposure_curve:
          items:
            $ref: '#/components/schemas/CurvePoint'
          title: Exposure Curve
          type: array
        head:
          $ref: '#/components/schemas/Head'
      title: PopularitySection
      type: object
    ProbeExample:
      additionalProperties: true
      description: The likes that went in, the list that came out, and which of its ids are each interest's own.
      properties:
        list:
          items:
            $ref: '#/components/schemas/NamedItem'
          title: List
          type: array
        major:
          items:
            $ref: '#/components/schemas/NamedItem'
          title: Major
          type: array
        minor:
          items:
            $ref: '#/components/schemas/NamedItem'
          title: Minor
          type: array
        minor_alone:
          items:
            $ref: '#/components/schemas/NamedItem'
          title: Minor Alone
          type: array
        of_major:
          items:
            type: string
          title: Of Major
          type: array
        of_minor:
          items:
            type: string
          title: Of Minor
          type: array
        probe:
          title: Probe
          type: string
      required:
      - probe
      - major
      - minor
      - of_major
      - of_minor
      - minor_alone
      - list
      title: ProbeExample
      type: object
    ProbedAttribute:
      additionalProperties: true
      properties:
        moved:
          items:
            $ref: '#/components/schemas/MovedCategory'
          title: Moved
          type: array
        name:
          title: Name
          type: string
        noise:
          title: Noise
          type: number
      required:
      - name
      - noise
      - moved
      title: ProbedAttribute
      type: object
    ProbesSection:
      additionalProperties: true
      properties:
        answered:
          title: Answered
          type: integer
        attributes:
          items:
            $ref: '#/components/schemas/ProbedAttribute'
          title: Attributes
          type: array
        depth:
          title: Depth
          type: integer
        examples:
          items:
            $ref: '#/components/schemas/ProbeExample'
          title: Examples
          type: array
        history:
          anyOf:
          - $ref: '#/components/schemas/HistoryUse'
          - type: 'null'
        k:
          title: K
          type: integer
        questions:
          title: Questions
          type: integer
        seen_share:
          title: Seen Share
          type: number
        worst_categories:
          items:
            $ref: '#/components/schemas/CategoryPair'
          title: Worst Categories
          type: array
      title: ProbesSection
      type: object
    Problem:
      properties:
        code:
          title: Code
          type: string
        detail:
          title: Detail
          type: string
        status:
          title: Status
          type: integer
        title:
          title: Title
          type: string
        type:
          title: Type
          type: string
      required:
      - type
      - title
      - status
      - detail
      - code
      title: Problem
      type: object
    Progress:
      properties:
        fraction:
          description: How much of this stage is done.
          title: Fraction
          type: number
        partitions:
          anyOf:
          - $ref: '#/components/schemas/PartitionCount'
          - type: 'null'
          default: null
          description: In a stage that goes by partitions of users.
        stage:
          title: Stage
          type: string
      required:
      - stage
      - fraction
      title: Progress
      type: object
    Provenance:
      additionalProperties: true
      description: What it takes to get the same report again. `options` are the request's, with every default.
      properties:
        build:
          title: Build
          type: string
        id_matches:
          items:
            $ref: '#/components/schemas/IdMatch'
          title: Id Matches
          type: array
        inputs:
          additionalProperties:
            items:
              $ref: '#/components/schemas/InputDigest'
            type: array
          title: Inputs
          type: object
        options:
          additionalProperties: true
          title: Options
          type: object
        reading:
          additionalProperties:
            $ref: '#/components/schemas/RoleReading'
          title: Reading
          type: object
        seed:
          title: Seed
          type: integer
        serves_new_users:
          title: Serves New Users
          type: boolean
        versions:
          additionalProperties:
            type: string
          title: Versions
          type: object
        window:
          additionalProperties:
            type: string
          title: Window
          type: object
      title: Provenance
      type: object
    PurgedFile:
      properties:
        id:
          title: Id
          type: string
        name:
          title: Name
          type: string
        reason:
          description: A file that could not be searched may hold the users.
          enum:
          - holds_users
          - unreadable
          - too_large
          title: Reason
          type: string
      required:
      - id
      - name
      - reason
      title: PurgedFile
      type: object
    Random:
      additionalProperties: false
      description: Draws each list at random from the catalogue.
      properties:
        name:
          const: random
          title: Name
          type: string
      required:
      - name
      title: Random
      type: object
    Rate:
      description: One group's part in a relative gap.
      properties:
        count:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: For a share of users, how many of them.
          title: Count
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          title: Group
          type: object
        ratio:
          description: To the highest group's value.
          title: Ratio
          type: number
        users:
          title: Users
          type: integer
        value:
          title: Value
          type: number
      required:
      - group
      - users
      - value
      - ratio
      title: Rate
      type: object
    ReadOptions:
      additionalProperties: false
      properties:
        columns:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          default: {}
          description: Our column name → the file's, or null to go without that column.
          propertyNames:
            enum:
            - user_id
            - item_id
            - rating
            - weight
            - timestamp
            - rank
            - score
            - list
            - vector
            - bias
            - row
            - word
            - title
            - text
            - provider
            - merit
            - eligible
            - categories
            - tags
            - request_id
            - position
            - clicked
            - event_id
            - impression_count
          title: Columns
          type: object
        decimal:
          anyOf:
          - enum:
            - .
            - ','
            type: string
          - type: 'null'
          default: null
          description: The decimal mark of numbers in text.
          title: Decimal
        encoding:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: 'Default: UTF-8, UTF-16 or cp1252, whichever fits.'
          title: Encoding
        events:
          anyOf:
          - $ref: '#/components/schemas/Events'
          - type: 'null'
          default: null
          description: For a log in which clicks are rows of their own.
        file_column:
          anyOf:
          - minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Adds a column with each file's name.
          title: File Column
        ignore:
          default: []
          description: Columns of the file to pass over without a check.
          items:
            type: string
          maxItems: 16384
          title: Ignore
          type: array
        layout:
          anyOf:
          - enum:
            - table
            - lists
            - matrix
            type: string
          - type: 'null'
          default: null
          description: A row is a user and an item, a user and their items, or a user's value for each item.
          title: Layout
        list_separator:
          anyOf:
          - minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Between the entries of one field.
          title: List Separator
        names:
          anyOf:
          - items:
              type: string
            maxItems: 16384
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: The columns of a file with no header.
          title: Names
        null_values:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            maxItems: 100
            type: array
          - additionalProperties:
              items:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - type: string
                - type: 'null'
              maxItems: 100
              type: array
            maxProperties: 50
            type: object
          - type: 'null'
          default: null
          description: What stands for nothing, in all columns or by column. `[]` says that nothing does.
          title: Null Values
        padding_row:
          anyOf:
          - enum:
            - first
            - last
            type: string
          - type: 'null'
          default: null
          description: Drop this row of an array of embeddings.
          title: Padding Row
        select:
          anyOf:
          - minLength: 1
            type: string
          - type: 'null'
          default: null
          description: The sheet, the named array, or the file or folder of a zip to read.
          title: Select
        separator:
          anyOf:
          - pattern: ^[^"\r\n\x00]{1,8}$
            type: string
          - type: 'null'
          default: null
          description: Between the fields of a text table.
          title: Separator
        several_lists:
          anyOf:
          - enum:
            - first
            - last
            - merge
            type: string
          - type: 'null'
          default: null
          description: 'If a user''s ranks repeat: the list to keep, or `merge` if they only tie.'
          title: Several Lists
      title: ReadOptions
      type: object
    Readiness:
      properties:
        down:
          description: Any of broker, scheduler, worker and disk (it is full). Accepted audits wait for them.
          items:
            type: string
          title: Down
          type: array
        status:
          enum:
          - ok
          - degraded
          title: Status
          type: string
      required:
      - status
      - down
      title: Readiness
      type: object
    Receipt:
      properties:
        audits_stopped:
          default: []
          description: Unfinished audits whose inputs were removed.
          items:
            type: string
          title: Audits Stopped
          type: array
        columns_spared:
          default: []
          description: Where an id names an item or a label, and stays.
          items:
            type: string
          title: Columns Spared
          type: array
        complete:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          description: Whether the database's own files were cleared too.
          title: Complete
        errors_withheld:
          default: []
          description: Failed audits whose error message quoted a user.
          items:
            type: string
          title: Errors Withheld
          type: array
        files_removed:
          default: []
          items:
            $ref: '#/components/schemas/PurgedFile'
          title: Files Removed
          type: array
        files_searched:
          default: 0
          title: Files Searched
          type: integer
        ids_replaced:
          default: []
          description: Audits whose results named a user, and now have an alias.
          items:
            type: string
          title: Ids Replaced
          type: array
        remnants:
          default: []
          description: Why they were not, and what to do.
          items:
            type: string
          title: Remnants
          type: array
        user_rows_removed:
          default: []
          description: Audits whose per-user tables lost these users.
          items:
            type: string
          title: User Rows Removed
          type: array
      title: Receipt
      type: object
    RecommenderDescription:
      properties:
        description:
          title: Description
          type: string
        embeddings:
          description: Whether it has vectors, to audit for accessibility and to download.
          title: Embeddings
          type: boolean
        family:
          enum:
          - baseline
          - collaborative
          - content
          - graph
          title: Family
          type: string
        name:
          title: Name
          type: string
        needs_explicit_ratings:
          title: Needs Explicit Ratings
          type: boolean
        parameters:
          additionalProperties: true
          description: The JSON Schema of each parameter, with its default.
          title: Parameters
          type: object
      required:
      - name
      - family
      - description
      - parameters
      - embeddings
      - needs_explicit_ratings
      title: RecommenderDescription
      type: object
    Refit:
      additionalProperties: false
      description: Gives each user a vector for each cluster of liked items. Item vectors stay as they are.
      properties:
        name:
          const: multi_vector
          title: Name
          type: string
        strengths:
          default:
          - 0.25
          - 0.5
          - 0.75
          - 1.0
          description: 0 would leave the model as it is.
          items:
            exclusiveMinimum: 0
            maximum: 1
            type: number
          maxItems: 10
          minItems: 1
          title: Strengths
          type: array
        vectors:
          default: 2
          description: Vectors for each user.
          maximum: 16
          minimum: 2
          title: Vectors
          type: integer
      required:
      - name
      title: Refit
      type: object
    RemedyResult:
      additionalProperties: true
      properties:
        accuracy:
          $ref: '#/components/schemas/Accuracy'
        fairness:
          $ref: '#/components/schemas/Fairness'
        metrics:
          items:
            $ref: '#/components/schemas/RemedyRow'
          title: Metrics
          type: array
        remedy:
          title: Remedy
          type: string
        strength:
          title: Strength
          type: number
      required:
      - remedy
      - strength
      - fairness
      - accuracy
      - metrics
      title: RemedyResult
      type: object
    RemedyRow:
      additionalProperties: true
      description: The fields of a metric row.
      properties:
        doubt:
          anyOf:
          - type: string
          - type: 'null'
          title: Doubt
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          title: Group
          type: object
        interval:
          anyOf:
          - items:
              type: number
            type: array
          - type: 'null'
          title: Interval
        n:
          title: N
          type: integer
        name:
          title: Name
          type: string
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
        subject:
          enum:
          - users
          - items
          - pairs
          title: Subject
          type: string
        value:
          anyOf:
          - type: number
          - type: 'null'
          title: Value
        withheld:
          title: Withheld
          type: boolean
      required:
      - name
      - subject
      - group
      - value
      - interval
      - n
      - reason
      title: RemedyRow
      type: object
    Report:
      properties:
        accessibility:
          $ref: '#/components/schemas/AccessibilitySection'
          default: {}
        causes:
          default: []
          description: What changed for the groups that fail.
          items:
            $ref: '#/components/schemas/Cause'
          title: Causes
          type: array
        caveats:
          default: []
          description: What the verdict does not cover, and doubts about the inputs.
          items:
            type: string
          title: Caveats
          type: array
        comparison:
          anyOf:
          - $ref: '#/components/schemas/Comparison'
          - type: 'null'
          default: null
        data:
          additionalProperties:
            type: integer
          description: Counts of `users`, `items`, `ratings` and any `sampled_users`.
          title: Data
          type: object
        drift:
          anyOf:
          - $ref: '#/components/schemas/Comparison'
          - type: 'null'
          default: null
          description: The comparison with the anchor, for `max_drift`.
        experiment:
          anyOf:
          - $ref: '#/components/schemas/Experiment'
          - type: 'null'
          default: null
          description: Each arm against the control.
        findings:
          default: []
          items:
            $ref: '#/components/schemas/Finding'
          title: Findings
          type: array
        groups:
          default: []
          description: Every user group, with all its members counted.
          items:
            $ref: '#/components/schemas/GroupSize'
          title: Groups
          type: array
        metrics:
          items:
            $ref: '#/components/schemas/MetricRow'
          title: Metrics
          type: array
        policy:
          anyOf:
          - $ref: '#/components/schemas/PolicySource'
          - type: 'null'
          default: null
        popularity:
          $ref: '#/components/schemas/PopularitySection'
          default: {}
        probes:
          $ref: '#/components/schemas/ProbesSection'
          default: {}
        provenance:
          $ref: '#/components/schemas/Provenance'
          default: {}
        remedies:
          $ref: '#/components/schemas/TradeOff'
          default: {}
        reservations:
          default: []
          description: What a `pass` could not see. Each follows “Pass, but”.
          items:
            type: string
          title: Reservations
          type: array
        rules:
          default: []
          description: The policy's results, one for each bound.
          items:
            $ref: '#/components/schemas/RuleResult'
          title: Rules
          type: array
        schema_version:
          default: 1
          title: Schema Version
          type: integer
        searched_columns:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          default: null
          description: The columns of `users` that rules can search. Null if they cannot search at all.
          title: Searched Columns
        skipped:
          default: []
          items:
            $ref: '#/components/schemas/Skipped'
          title: Skipped
          type: array
        stereotyping:
          $ref: '#/components/schemas/StereotypingSection'
          default: {}
        verdict:
          anyOf:
          - enum:
            - pass
            - fail
            - inconclusive
            type: string
          - type: 'null'
          default: null
          title: Verdict
        waivers:
          default: []
          description: Those that cover a check of this report.
          items:
            $ref: '#/components/schemas/Waiver'
          title: Waivers
          type: array
        warnings:
          default: []
          items:
            $ref: '#/components/schemas/ReportWarning'
          title: Warnings
          type: array
      required:
      - data
      - metrics
      title: Report
      type: object
    ReportWarning:
      properties:
        code:
          title: Code
          type: string
        count:
          title: Count
          type: integer
        message:
          title: Message
          type: string
      required:
      - code
      - message
      - count
      title: ReportWarning
      type: object
    RoleReading:
      additionalProperties: true
      properties:
        files:
          items:
            $ref: '#/components/schemas/FileReading'
          title: Files
          type: array
        rows:
          title: Rows
          type: integer
        rows_dropped:
          additionalProperties:
            type: integer
          title: Rows Dropped
          type: object
        rows_kept:
          title: Rows Kept
          type: integer
      required:
      - files
      - rows
      - rows_kept
      - rows_dropped
      title: RoleReading
      type: object
    RowsSource:
      additionalProperties: false
      properties:
        rows:
          items:
            additionalProperties: true
            maxProperties: 16384
            type: object
          maxItems: 1000000
          minItems: 1
          title: Rows
          type: array
      required:
      - rows
      title: RowsSource
      type: object
    Rule:
      additionalProperties: false
      properties:
        each:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - items:
              maxLength: 200
              minLength: 1
              pattern: ^[^\x00-\x1f]+$
              type: string
            maxItems: 10
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: Judge every group of this key, of this intersection of keys, or of all keys (*).
          title: Each
        group:
          default: {}
          description: Judge this one group.
          maxProperties: 10
          patternProperties:
            ^[^\x00-\x1f]+$:
              anyOf:
              - maxLength: 200
                minLength: 1
                pattern: ^[^\x00-\x1f]+$
                type: string
              - type: 'null'
          propertyNames:
            maxLength: 200
            minLength: 1
          title: Group
          type: object
        max:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Max
        max_drift:
          anyOf:
          - minimum: 0
            type: number
          - type: 'null'
          default: null
          description: Change for the worse from the anchor.
          title: Max Drift
        max_gap:
          anyOf:
          - minimum: 0
            type: number
          - type: 'null'
          default: null
          description: Highest group less lowest group.
          title: Max Gap
        max_worsening:
          anyOf:
          - minimum: 0
            type: number
          - type: 'null'
          default: null
          description: Change for the worse from the baseline.
          title: Max Worsening
        metric:
          enum:
          - minor_interest_served
          - equal_interests_served
          - attribute_effect
          - served_share
          - list_fill
          - seen_share
          - shown_rate
          - stereotyping
          - miscalibration
          - gap_profile
          - gap_recommended
          - delta_gap
          - long_tail_share
          - novelty
          - precision
          - recall
          - ndcg
          - accessibility_exact
          - accessibility_robust
          - accessibility_listed
          - effective_rank
          - accessibility_fold_in
          - accessibility_observed
          - accessibility_multi_vector
          - accessibility_exact_catalog
          - accessibility_fold_in_catalog
          - accessibility_margin
          - accessibility_fragile
          - item_accessibility
          - items_unreachable
          - item_observed
          - blocked_interest_pairs
          - amplification
          - interests_served
          - interest_pairs_served
          - click_rate
          - coverage
          - gini
          - exposure_ratio
          - exposure_share
          - due_share
          - stale_share
          - reversed_share
          - foreign_share
          - exposure_growth
          title: Metric
          type: string
        min:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Min
        min_share:
          default: 0
          description: Judge only item groups with this share of the baseline's places, or of merit.
          maximum: 1
          minimum: 0
          title: Min Share
          type: number
        optional:
          default: false
          description: Not judged if the inputs do not support the metric.
          title: Optional
          type: boolean
        relative:
          default: false
          description: Gaps and changes are shares, not in the metric's units.
          title: Relative
          type: boolean
        search:
          default: 0
          description: Also judge every cell of up to this many conditions.
          maximum: 3
          minimum: 0
          title: Search
          type: integer
        severity:
          default: fail
          enum:
          - fail
          - warn
          title: Severity
          type: string
        unsure:
          default: inconclusive
          description: What becomes of a check whose interval spans the bound.
          enum:
          - inconclusive
          - skip
          title: Unsure
          type: string
      required:
      - metric
      title: Rule
      type: object
    RuleResult:
      description: One bound of a policy's rule, with the fields of its worst check.
      properties:
        after:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: After
        anchor_is_baseline:
          default: false
          description: 'For drift: no older version has passed yet.'
          title: Anchor Is Baseline
          type: boolean
        before:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: For a change, the baseline's value.
          title: Before
        bound:
          title: Bound
          type: number
        cells:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: How many cells were searched.
          title: Cells
        checks:
          items:
            $ref: '#/components/schemas/Check'
          title: Checks
          type: array
        could_miss:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: The worst value within their intervals.
          title: Could Miss
        drift:
          default: false
          description: 'This is a `max_drift`: the change is from the anchor.'
          title: Drift
          type: boolean
        each:
          anyOf:
          - type: string
          - items:
              type: string
            type: array
          - type: 'null'
          default: null
          title: Each
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          default: {}
          title: Group
          type: object
        interval:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - type: number
            - type: number
            type: array
          - type: 'null'
          default: null
          description: Corrected for the number of checks in the policy.
          title: Interval
        kind:
          enum:
          - min
          - max
          - max_gap
          - max_worsening
          title: Kind
          type: string
        message:
          title: Message
          type: string
        metric:
          title: Metric
          type: string
        rates:
          default: []
          items:
            $ref: '#/components/schemas/Rate'
          title: Rates
          type: array
        reason:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Reason
        relative:
          default: false
          title: Relative
          type: boolean
        result:
          enum:
          - pass
          - fail
          - inconclusive
          - not_judged
          title: Result
          type: string
        searched:
          default: false
          description: The group is a cell of the search.
          title: Searched
          type: boolean
        severity:
          enum:
          - fail
          - warn
          title: Severity
          type: string
        skipped:
          default: 0
          description: 'How many groups and cells `unsure: skip` left unjudged.'
          title: Skipped
          type: integer
        unsure:
          default: false
          description: 'Not judged because of `unsure: skip`.'
          title: Unsure
          type: boolean
        users:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: How many users the check rests on.
          title: Users
        value:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Value
        versus:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: string
              - type: 'null'
            type: object
          - type: 'null'
          default: null
          description: For a gap, the best group; `group` is the worst.
          title: Versus
        waived:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: The waiver that keeps this result out of the verdict.
          title: Waived
      required:
      - result
      - metric
      - kind
      - bound
      - severity
      - message
      - checks
      title: RuleResult
      type: object
    RunView:
      properties:
        audit:
          anyOf:
          - type: string
          - type: 'null'
          title: Audit
        created_at:
          format: date-time
          title: Created At
          type: string
        error:
          anyOf:
          - $ref: '#/components/schemas/Problem'
          - type: 'null'
        id:
          title: Id
          type: string
        scheduled_for:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Scheduled For
        status:
          description: A run has succeeded once its audit is queued.
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          type: string
        unchanged:
          description: Files, options and policy were as before, so `audit` is the last one.
          title: Unchanged
          type: boolean
      required:
      - id
      - status
      - scheduled_for
      - audit
      - unchanged
      - error
      - created_at
      title: RunView
      type: object
    SetProof:
      additionalProperties: true
      description: A certificate, with the items' titles. With `refutations`, `blockers` are those of the first.
      properties:
        accessible:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Accessible
        blockers:
          items:
            $ref: '#/components/schemas/WeightedItem'
          title: Blockers
          type: array
        items:
          items:
            $ref: '#/components/schemas/NamedItem'
          title: Items
          type: array
        margin:
          anyOf:
          - type: number
          - type: 'null'
          title: Margin
        refutations:
          anyOf:
          - items:
              $ref: '#/components/schemas/Blocking'
            type: array
          - type: 'null'
          title: Refutations
        rivals:
          title: Rivals
          type: string
        weights:
          anyOf:
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
          title: Weights
        within:
          anyOf:
          - type: integer
          - type: 'null'
          title: Within
        witness:
          anyOf:
          - items:
              type: number
            type: array
          - type: 'null'
          title: Witness
      required:
      - items
      - blockers
      - accessible
      - margin
      - witness
      - weights
      title: SetProof
      type: object
    SetQuestion:
      additionalProperties: false
      properties:
        items:
          items:
            type: string
          maxItems: 1000
          minItems: 1
          title: Items
          type: array
        rivals:
          anyOf:
          - enum:
            - pool
            - catalog
            type: string
          - type: 'null'
          default: null
          description: 'Default: the audit''s.'
          title: Rivals
        within:
          anyOf:
          - description: 'Length of the list. Default: the number of items.'
            maximum: 1000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          title: Within
      required:
      - items
      title: SetQuestion
      type: object
    ShareLink:
      properties:
        expires_at:
          format: date-time
          title: Expires At
          type: string
        id:
          title: Id
          type: string
        url:
          description: Opens the HTML report, less anything about single users, with no key.
          title: Url
          type: string
      required:
      - id
      - url
      - expires_at
      title: ShareLink
      type: object
    Signature:
      additionalProperties: true
      description: The category that sets a group apart.
      properties:
        category:
          title: Category
          type: string
        group:
          additionalProperties:
            anyOf:
            - type: string
            - type: 'null'
          title: Group
          type: object
        liked_share:
          title: Liked Share
          type: number
        list_share:
          title: List Share
          type: number
      required:
      - category
      - liked_share
      - list_share
      - group
      title: Signature
      type: object
    SimilarityBin:
      additionalProperties: true
      properties:
        exact:
          anyOf:
          - type: number
          - type: 'null'
          title: Exact
        fold_in:
          anyOf:
          - type: number
          - type: 'null'
          title: Fold In
        high:
          title: High
          type: number
        low:
          title: Low
          type: number
        observed:
          anyOf:
          - type: number
          - type: 'null'
          title: Observed
        pairs:
          title: Pairs
          type: integer
        users_per_pair:
          anyOf:
          - type: number
          - type: 'null'
          title: Users Per Pair
      required:
      - pairs
      - exact
      - fold_in
      - observed
      - users_per_pair
      - low
      - high
      title: SimilarityBin
      type: object
    Skipped:
      properties:
        reason:
          title: Reason
          type: string
        section:
          title: Section
          type: string
      required:
      - section
      - reason
      title: Skipped
      type: object
    SnapshotRequest:
      additionalProperties: false
      properties:
        data_as_of:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: 'Orders the model''s versions. Default: now.'
          title: Data As Of
        inputs:
          additionalProperties:
            anyOf:
            - $ref: '#/components/schemas/FileSource'
            - $ref: '#/components/schemas/RowsSource'
            - $ref: '#/components/schemas/UriSource'
            - items:
                anyOf:
                - $ref: '#/components/schemas/FileSource'
                - $ref: '#/components/schemas/RowsSource'
                - $ref: '#/components/schemas/UriSource'
              maxItems: 1000
              minItems: 1
              type: array
          default: {}
          propertyNames:
            enum:
            - ratings
            - item_embeddings
            - user_embeddings
            - item_ids
            - user_ids
            - item_biases
            - recommendations
            - impressions
            - probes
            - items
            - users
            - holdout
            - word_vectors
          title: Inputs
          type: object
        labels:
          default: {}
          maxProperties: 50
          patternProperties:
            ^[A-Za-z0-9_.-]{1,63}$:
              maxLength: 200
              minLength: 1
              pattern: ^[^\x00-\x1f]+$
              type: string
          title: Labels
          type: object
        model:
          default: default
          description: Names a series of versions.
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Model
          type: string
        version:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          title: Version
      title: SnapshotRequest
      type: object
    SnapshotView:
      properties:
        created_at:
          format: date-time
          title: Created At
          type: string
        data_as_of:
          format: date-time
          title: Data As Of
          type: string
        id:
          title: Id
          type: string
        inputs:
          additionalProperties:
            items:
              additionalProperties:
                anyOf:
                - type: string
                - type: 'null'
              type: object
            type: array
          title: Inputs
          type: object
        labels:
          additionalProperties:
            type: string
          title: Labels
          type: object
        model:
          title: Model
          type: string
        version:
          anyOf:
          - type: string
          - type: 'null'
          title: Version
      required:
      - id
      - model
      - version
      - labels
      - data_as_of
      - created_at
      - inputs
      title: SnapshotView
      type: object
    Split:
      properties:
        holdout_share:
          anyOf:
          - type: number
          - type: 'null'
          title: Holdout Share
        seed:
          title: Seed
          type: integer
        source:
          enum:
          - ratings
          - holdout
          title: Source
          type: string
      required:
      - source
      - holdout_share
      - seed
      title: Split
      type: object
    StateView:
      properties:
        label:
          description: The status as the pages show it.
          title: Label
          type: string
        status:
          enum:
          - fail
          - out_of_date
          - not_monitored
          - no_report
          - no_policy
          - not_judged
          - inconclusive
          - accepted
          - waived
          - pass
          title: Status
          type: string
        summary:
          description: Why, in a sentence or two.
          title: Summary
          type: string
      required:
      - status
      - label
      - summary
      title: StateView
      type: object
    StereotypingSection:
      additionalProperties: true
      properties:
        basis:
          title: Basis
          type: string
        category_shares:
          items:
            $ref: '#/components/schemas/GroupCategories'
          title: Category Shares
          type: array
        mix_bins:
          items:
            $ref: '#/components/schemas/MixBin'
          title: Mix Bins
          type: array
        signatures:
          items:
            $ref: '#/components/schemas/Signature'
          title: Signatures
          type: array
      title: StereotypingSection
      type: object
    Summary:
      properties:
        markdown:
          description: For a CI job's page or a pull request.
          title: Markdown
          type: string
        mistyped:
          anyOf:
          - type: string
          - type: 'null'
          description: For a new model with no policy, in a project that stores policies. Names the nearest.
          title: Mistyped
        text:
          description: For a terminal.
          title: Text
          type: string
        unjudged:
          anyOf:
          - type: string
          - type: 'null'
          description: Why a report that did not fail still vouches for nothing.
          title: Unjudged
        verdict:
          anyOf:
          - enum:
            - pass
            - fail
            - inconclusive
            type: string
          - type: 'null'
          title: Verdict
      required:
      - verdict
      - unjudged
      - mistyped
      - text
      - markdown
      title: Summary
      type: object
    Tfidf:
      additionalProperties: false
      description: Lists the items whose TF-IDF weighted words and labels are nearest to those of the liked items.
      properties:
        name:
          const: tfidf
          title: Name
          type: string
      required:
      - name
      title: Tfidf
      type: object
    TradeOff:
      additionalProperties: true
      properties:
        baseline:
          items:
            $ref: '#/components/schemas/RemedyRow'
          title: Baseline
          type: array
        cheapest:
          $ref: '#/components/schemas/Cheapest'
        results:
          items:
            $ref: '#/components/schemas/RemedyResult'
          title: Results
          type: array
      title: TradeOff
      type: object
    UnreachableSection:
      additionalProperties: true
      description: Of the `examined` items, those `proved` to be in no top `within`, and those with neither proof.
      properties:
        by_category:
          items:
            $ref: '#/components/schemas/UnreachableShare'
          title: By Category
          type: array
        by_provider:
          items:
            $ref: '#/components/schemas/UnreachableShare'
          title: By Provider
          type: array
        examined:
          title: Examined
          type: integer
        examples:
          items:
            $ref: '#/components/schemas/NamedItem'
          title: Examples
          type: array
        items:
          title: Items
          type: integer
        open:
          title: Open
          type: integer
        proved:
          title: Proved
          type: integer
        within:
          title: Within
          type: integer
      required:
      - within
      - items
      - examined
      - proved
      - open
      - examples
      - by_category
      - by_provider
      title: UnreachableSection
      type: object
    UnreachableShare:
      additionalProperties: true
      properties:
        examined:
          title: Examined
          type: integer
        name:
          title: Name
          type: string
        share:
          title: Share
          type: number
      required:
      - name
      - examined
      - share
      title: UnreachableShare
      type: object
    UriSource:
      additionalProperties: false
      properties:
        copy:
          default: now
          description: '`later` leaves the copying to the audit''s worker, as over 1,000 parts always do.'
          enum:
          - now
          - later
          title: Copy
          type: string
        uri:
          description: A file or a folder of parts, under one of RECAUDIT_URI_PREFIXES.
          maxLength: 2000
          pattern: ^[^\x00-\x1f]+$
          title: Uri
          type: string
      required:
      - uri
      title: UriSource
      type: object
    UserKnn:
      additionalProperties: false
      description: Scores an item by the ratings of the most similar users who rated it.
      properties:
        min_neighbors:
          default: 1
          description: Items with fewer neighbours are not listed.
          maximum: 10000
          minimum: 1
          title: Min Neighbors
          type: integer
        name:
          const: user_knn
          title: Name
          type: string
        neighbors:
          default: 100
          description: The most neighbours that one score rests on.
          maximum: 10000
          minimum: 1
          title: Neighbors
          type: integer
      required:
      - name
      title: UserKnn
      type: object
    VersionView:
      properties:
        audit:
          title: Audit
          type: string
        data_as_of:
          format: date-time
          title: Data As Of
          type: string
        finished_at:
          format: date-time
          title: Finished At
          type: string
        verdict:
          anyOf:
          - enum:
            - pass
            - fail
            - inconclusive
            type: string
          - type: 'null'
          title: Verdict
        version:
          anyOf:
          - type: string
          - type: 'null'
          title: Version
      required:
      - audit
      - version
      - data_as_of
      - verdict
      - finished_at
      title: VersionView
      type: object
    Waiver:
      description: A known failure that was accepted for a time.
      properties:
        group:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: string
              - type: 'null'
            type: object
          - type: 'null'
          default: null
          title: Group
        id:
          title: Id
          type: string
        limit:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: A check whose `value` is worse than this is not covered.
          title: Limit
        metric:
          title: Metric
          type: string
        reason:
          title: Reason
          type: string
        until:
          format: date-time
          title: Until
          type: string
      required:
      - id
      - metric
      - reason
      - until
      title: Waiver
      type: object
    WaiverRequest:
      additionalProperties: false
      properties:
        group:
          anyOf:
          - maxProperties: 10
            patternProperties:
              ^[^\x00-\x1f]+$:
                anyOf:
                - maxLength: 200
                  minLength: 1
                  pattern: ^[^\x00-\x1f]+$
                  type: string
                - type: 'null'
            propertyNames:
              maxLength: 200
              minLength: 1
            type: object
          - type: 'null'
          default: null
          description: 'Covers this group and those within it. Default: every group.'
          title: Group
        limit:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: A check whose `value` is worse than this is not covered.
          title: Limit
        metric:
          enum:
          - minor_interest_served
          - equal_interests_served
          - attribute_effect
          - served_share
          - list_fill
          - seen_share
          - shown_rate
          - stereotyping
          - miscalibration
          - gap_profile
          - gap_recommended
          - delta_gap
          - long_tail_share
          - novelty
          - precision
          - recall
          - ndcg
          - accessibility_exact
          - accessibility_robust
          - accessibility_listed
          - effective_rank
          - accessibility_fold_in
          - accessibility_observed
          - accessibility_multi_vector
          - accessibility_exact_catalog
          - accessibility_fold_in_catalog
          - accessibility_margin
          - accessibility_fragile
          - item_accessibility
          - items_unreachable
          - item_observed
          - blocked_interest_pairs
          - amplification
          - interests_served
          - interest_pairs_served
          - click_rate
          - coverage
          - gini
          - exposure_ratio
          - exposure_share
          - due_share
          - stale_share
          - reversed_share
          - foreign_share
          - exposure_growth
          title: Metric
          type: string
        reason:
          maxLength: 2000
          pattern: ^[^\x00]*[^\x00\s][^\x00]*$
          title: Reason
          type: string
        until:
          description: At most a year ahead. A date means its start, in UTC.
          format: date-time
          title: Until
          type: string
      required:
      - metric
      - reason
      - until
      title: WaiverRequest
      type: object
    WaiverView:
      properties:
        created_at:
          format: date-time
          title: Created At
          type: string
        ended_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Ended At
        group:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: string
              - type: 'null'
            type: object
          - type: 'null'
          title: Group
        id:
          title: Id
          type: string
        key:
          description: The key that granted it.
          title: Key
          type: string
        limit:
          anyOf:
          - type: number
          - type: 'null'
          title: Limit
        metric:
          title: Metric
          type: string
        model:
          title: Model
          type: string
        person:
          anyOf:
          - type: string
          - type: 'null'
          description: Who, if they signed in through the provider.
          title: Person
        reason:
          title: Reason
          type: string
        state:
          enum:
          - active
          - expired
          - withdrawn
          title: State
          type: string
        until:
          format: date-time
          title: Until
          type: string
      required:
      - id
      - model
      - metric
      - group
      - reason
      - until
      - limit
      - state
      - key
      - person
      - created_at
      - ended_at
      title: WaiverView
      type: object
    WebhookRequest:
      additionalProperties: false
      properties:
        events:
          default:
          - audit.finished
          - alert.firing
          - alert.updated
          - alert.resolved
          items:
            enum:
            - audit.finished
            - alert.firing
            - alert.updated
            - alert.resolved
            - model.state_changed
            type: string
          maxItems: 20
          minItems: 1
          title: Events
          type: array
        format:
          default: json
          enum:
          - json
          - slack
          title: Format
          type: string
        model:
          anyOf:
          - maxLength: 200
            pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
            type: string
          - type: 'null'
          default: null
          description: 'Default: every model.'
          title: Model
        url:
          maxLength: 2000
          pattern: ^[^\x00-\x20]+$
          title: Url
          type: string
      required:
      - url
      title: WebhookRequest
      type: object
    WebhookView:
      properties:
        created_at:
          format: date-time
          title: Created At
          type: string
        disabled_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          description: When a 410 turned it off.
          title: Disabled At
        events:
          items:
            enum:
            - audit.finished
            - alert.firing
            - alert.updated
            - alert.resolved
            - model.state_changed
            type: string
          title: Events
          type: array
        format:
          enum:
          - json
          - slack
          title: Format
          type: string
        id:
          title: Id
          type: string
        model:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
        url:
          description: For Slack, whose path is a secret, only the host.
          title: Url
          type: string
      required:
      - id
      - url
      - events
      - format
      - model
      - disabled_at
      - created_at
      title: WebhookView
      type: object
    WeightedItem:
      additionalProperties: true
      properties:
        id:
          title: Id
          type: string
        title:
          anyOf:
          - type: string
          - type: 'null'
          title: Title
        weight:
          title: Weight
          type: number
      required:
      - id
      - title
      - weight
      title: WeightedItem
      type: object
    Window:
      additionalProperties: false
      properties:
        end:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: Excluded. With `last`, the default is `data_as_of`.
          title: End
        last:
          anyOf:
          - pattern: ^[1-9]\d{0,2}[hdw]$
            type: string
          - type: 'null'
          default: null
          examples:
          - 7d
          title: Last
        start:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          title: Start
      title: Window
      type: object
    Word2Vec:
      additionalProperties: false
      description: 'Like tfidf, with an item as the mean of its words'' vectors: uploaded ones, else trained by
        gensim.'
      properties:
        factors:
          default: 50
          description: Dimensions of each vector.
          maximum: 1024
          minimum: 1
          title: Factors
          type: integer
        iterations:
          default: 10
          description: Passes over the training data.
          maximum: 1000
          minimum: 1
          title: Iterations
          type: integer
        name:
          const: word2vec
          title: Name
          type: string
      required:
      - name
      title: Word2Vec
      type: object
  securitySchemes:
    key:
      scheme: bearer
      type: http
info:
  summary: Audits of recommender systems
  title: recaudit
  version: 0.2.0
openapi: 3.1.0
paths:
  /healthz:
    get:
      operationId: operations_check_health_healthz_get
      responses:
        '200':
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      summary: Answer while the process lives
      tags:
      - operations
  /metrics:
    get:
      operationId: operations_get_prometheus_metrics_metrics_get
      responses:
        '200':
          content:
            text/plain: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get the service's load, and this project's models, for Prometheus
      tags:
      - operations
  /readyz:
    get:
      operationId: operations_check_readiness_readyz_get
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      summary: Answer 200 while the database and storage serve, else 503; both name what is down
      tags:
      - operations
  /v1/alerts:
    get:
      operationId: alerts_list_alerts_alerts_get
      parameters:
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      - in: query
        name: model
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          title: Model
      - in: query
        name: state
        required: false
        schema:
          anyOf:
          - enum:
            - firing
            - resolved
            type: string
          - type: 'null'
          default: null
          title: State
      - in: query
        name: kind
        required: false
        schema:
          anyOf:
          - enum:
            - policy_failed
            - policy_warned
            - audit_failed
            - audit_overdue
            - no_new_snapshot
            - waiver_ended
            type: string
          - type: 'null'
          default: null
          title: Kind
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_AlertView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List alerts, newest first
      tags:
      - alerts
  /v1/alerts/{alert_id}:
    get:
      operationId: alerts_get_alert_alerts__alert_id__get
      parameters:
      - in: path
        name: alert_id
        required: true
        schema:
          title: Alert Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AlertView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get an alert
      tags:
      - alerts
  /v1/alerts/{alert_id}/resolve:
    post:
      operationId: alerts_resolve_alert_alerts__alert_id__resolve_post
      parameters:
      - in: path
        name: alert_id
        required: true
        schema:
          title: Alert Id
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AlertView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Close an alert by hand; the model's state stays, and a new alert fires if the cause is found again
      tags:
      - alerts
  /v1/audits:
    get:
      operationId: audits_list_audits_audits_get
      parameters:
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      - in: query
        name: model
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          title: Model
      - in: query
        name: version
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          title: Version
      - in: query
        name: status
        required: false
        schema:
          anyOf:
          - enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
            type: string
          - type: 'null'
          default: null
          title: Status
      - in: query
        name: verdict
        required: false
        schema:
          anyOf:
          - enum:
            - pass
            - fail
            - inconclusive
            type: string
          - type: 'null'
          default: null
          title: Verdict
      - in: query
        name: created_after
        required: false
        schema:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          title: Created After
      - in: query
        name: created_before
        required: false
        schema:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          title: Created Before
      - description: key=value
        in: query
        name: label
        required: false
        schema:
          default: []
          description: key=value
          items:
            pattern: ^[A-Za-z0-9_.-]{1,63}[:=][^\x00-\x1f]+$
            type: string
          maxItems: 50
          title: Label
          type: array
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_AuditView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List audits, newest first
      tags:
      - audits
    post:
      operationId: audits_create_audit_audits_post
      parameters:
      - description: A repeat returns the first audit.
        in: header
        name: Idempotency-Key
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: A repeat returns the first audit.
          title: Idempotency-Key
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AuditRequest'
          multipart/form-data:
            schema:
              properties:
                baseline:
                  type: string
                data_as_of:
                  type: string
                holdout:
                  description: Interactions that the model has not seen.
                  format: binary
                  type: string
                impressions:
                  description: 'A log of what was served: many lists a user.'
                  format: binary
                  type: string
                inputs:
                  type: string
                item_biases:
                  description: A number added to each item's score.
                  format: binary
                  type: string
                item_embeddings:
                  description: A vector for each item.
                  format: binary
                  type: string
                item_ids:
                  description: The item of each row of an array.
                  format: binary
                  type: string
                items:
                  description: The catalogue, with titles and categories.
                  format: binary
                  type: string
                labels:
                  type: string
                model:
                  type: string
                options:
                  type: string
                probes:
                  description: A model's answers to made-up users, from `recaudit probe`.
                  format: binary
                  type: string
                ratings:
                  description: What users rated, bought or played.
                  format: binary
                  type: string
                recommendations:
                  description: A ready-made list for each user.
                  format: binary
                  type: string
                snapshot:
                  type: string
                user_embeddings:
                  description: One or more vectors for each user.
                  format: binary
                  type: string
                user_ids:
                  description: The user of each row of an array.
                  format: binary
                  type: string
                users:
                  description: Columns to group users by.
                  format: binary
                  type: string
                version:
                  type: string
                word_vectors:
                  description: A vector for each word, for the word2vec recommender.
                  format: binary
                  type: string
              type: object
        required: true
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditView'
          description: Accepted
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Start an audit
      tags:
      - audits
  /v1/audits/{audit_id}:
    delete:
      operationId: audits_delete_audit_audits__audit_id__delete
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '204':
          description: No Content
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Delete an audit with its results and the uploads that came with it, stopping it if it runs
      tags:
      - audits
    get:
      operationId: audits_get_audit_audits__audit_id__get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get an audit's status and progress
      tags:
      - audits
  /v1/audits/{audit_id}/accept:
    post:
      operationId: models_accept_audit_audits__audit_id__accept_post
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AcceptRequest'
        required: true
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Take a version's change as meant, so that later versions are compared with it
      tags:
      - models
  /v1/audits/{audit_id}/cancel:
    post:
      operationId: audits_cancel_audit_audits__audit_id__cancel_post
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Cancel a queued or running audit
      tags:
      - audits
  /v1/audits/{audit_id}/certificate:
    get:
      operationId: reports_get_certificate_audits__audit_id__certificate_get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - in: query
        name: item
        required: true
        schema:
          items:
            type: string
          maxItems: 1000
          minItems: 1
          title: Item
          type: array
      - in: query
        name: within
        required: false
        schema:
          anyOf:
          - description: 'Length of the list. Default: the number of items.'
            maximum: 1000
            minimum: 1.0
            type: integer
          - type: 'null'
          default: null
          title: Within
      - description: 'What the items must beat. Default: the audit''s.'
        in: query
        name: rivals
        required: false
        schema:
          anyOf:
          - enum:
            - pool
            - catalog
            type: string
          - type: 'null'
          default: null
          description: 'What the items must beat. Default: the audit''s.'
          title: Rivals
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Certificate'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Prove whether some items can be the top of a list, or within a top k
      tags:
      - reports
  /v1/audits/{audit_id}/comparison:
    get:
      operationId: gates_get_comparison_audits__audit_id__comparison_get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - description: 'An audit''s id, `pinned`, or `previous` for the version before whatever its verdict. Default:
          the baseline that the report was made with.'
        in: query
        name: baseline
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: 'An audit''s id, `pinned`, or `previous` for the version before whatever its verdict. Default:
            the baseline that the report was made with.'
          title: Baseline
      - description: How many lost pairs to list.
        in: query
        name: pairs
        required: false
        schema:
          default: 50
          description: How many lost pairs to list.
          maximum: 100000
          minimum: 0.0
          title: Pairs
          type: integer
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Comparison'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get the change in every metric and group, and the pairs that became inaccessible
      tags:
      - gates
  /v1/audits/{audit_id}/embeddings/items:
    get:
      operationId: recommenders_list_item_embeddings_audits__audit_id__embeddings_items_get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - description: parquet and csv hold every matching row.
        in: query
        name: format
        required: false
        schema:
          default: json
          description: parquet and csv hold every matching row.
          enum:
          - json
          - parquet
          - csv
          title: Format
          type: string
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 10000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          default: 0
          description: The previous page's next_cursor.
          exclusiveMaximum: 4.611686018427388e+18
          minimum: 0.0
          title: Cursor
          type: integer
      - in: query
        name: item
        required: false
        schema:
          default: []
          items:
            type: string
          maxItems: 1000
          title: Item
          type: array
      responses:
        '200':
          content:
            application/json:
              schema:
                required:
                - data
                - next_cursor
                type: object
            application/vnd.apache.parquet: {}
            text/csv: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get the item vectors of the recommender that the audit trained
      tags:
      - recommenders
  /v1/audits/{audit_id}/embeddings/users:
    get:
      operationId: recommenders_list_user_embeddings_audits__audit_id__embeddings_users_get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - description: parquet and csv hold every matching row.
        in: query
        name: format
        required: false
        schema:
          default: json
          description: parquet and csv hold every matching row.
          enum:
          - json
          - parquet
          - csv
          title: Format
          type: string
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 10000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          default: 0
          description: The previous page's next_cursor.
          exclusiveMaximum: 4.611686018427388e+18
          minimum: 0.0
          title: Cursor
          type: integer
      - in: query
        name: user
        required: false
        schema:
          default: []
          items:
            type: string
          maxItems: 1000
          title: User
          type: array
      responses:
        '200':
          content:
            application/json:
              schema:
                required:
                - data
                - next_cursor
                type: object
            application/vnd.apache.parquet: {}
            text/csv: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get the user vectors of the recommender that the audit trained; needs the users scope
      tags:
      - recommenders
  /v1/audits/{audit_id}/items:
    get:
      operationId: reports_list_items_audits__audit_id__items_get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - description: parquet and csv hold every matching row.
        in: query
        name: format
        required: false
        schema:
          default: json
          description: parquet and csv hold every matching row.
          enum:
          - json
          - parquet
          - csv
          title: Format
          type: string
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 10000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          default: 0
          description: The previous page's next_cursor.
          exclusiveMaximum: 4.611686018427388e+18
          minimum: 0.0
          title: Cursor
          type: integer
      - in: query
        name: item
        required: false
        schema:
          default: []
          items:
            type: string
          maxItems: 1000
          title: Item
          type: array
      - in: query
        name: in_pool
        required: false
        schema:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          title: In Pool
      - description: Part of a title, in any case.
        in: query
        name: search
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Part of a title, in any case.
          title: Search
      responses:
        '200':
          content:
            application/json:
              schema:
                required:
                - data
                - next_cursor
                type: object
            application/vnd.apache.parquet: {}
            text/csv: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get every catalogue item's exposure
      tags:
      - reports
  /v1/audits/{audit_id}/pairs:
    get:
      operationId: reports_list_pairs_audits__audit_id__pairs_get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - description: parquet and csv hold every matching row.
        in: query
        name: format
        required: false
        schema:
          default: json
          description: parquet and csv hold every matching row.
          enum:
          - json
          - parquet
          - csv
          title: Format
          type: string
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 10000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          default: 0
          description: The previous page's next_cursor.
          exclusiveMaximum: 4.611686018427388e+18
          minimum: 0.0
          title: Cursor
          type: integer
      - description: Pairs that hold each item named.
        in: query
        name: item
        required: false
        schema:
          default: []
          description: Pairs that hold each item named.
          items:
            type: string
          maxItems: 2
          title: Item
          type: array
      - in: query
        name: exact
        required: false
        schema:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          title: Exact
      - in: query
        name: fold_in
        required: false
        schema:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          title: Fold In
      - in: query
        name: observed
        required: false
        schema:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          title: Observed
      - in: query
        name: max_margin
        required: false
        schema:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Max Margin
      responses:
        '200':
          content:
            application/json:
              schema:
                required:
                - data
                - next_cursor
                type: object
            application/vnd.apache.parquet: {}
            text/csv: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get every examined pair's accessibility
      tags:
      - reports
  /v1/audits/{audit_id}/probes:
    get:
      operationId: reports_list_probes_audits__audit_id__probes_get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - description: parquet and csv hold every matching row.
        in: query
        name: format
        required: false
        schema:
          default: json
          description: parquet and csv hold every matching row.
          enum:
          - json
          - parquet
          - csv
          title: Format
          type: string
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 10000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          default: 0
          description: The previous page's next_cursor.
          exclusiveMaximum: 4.611686018427388e+18
          minimum: 0.0
          title: Cursor
          type: integer
      - in: query
        name: metric
        required: false
        schema:
          anyOf:
          - enum:
            - minor_interest_served
            - equal_interests_served
            - attribute_effect
            type: string
          - type: 'null'
          default: null
          title: Metric
      - description: 0 gives the pairs that were not served.
        in: query
        name: max_value
        required: false
        schema:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: 0 gives the pairs that were not served.
          title: Max Value
      responses:
        '200':
          content:
            application/json:
              schema:
                required:
                - data
                - next_cursor
                type: object
            application/vnd.apache.parquet: {}
            text/csv: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get each made-up user's likes, list and result
      tags:
      - reports
  /v1/audits/{audit_id}/report:
    get:
      operationId: reports_get_report_audits__audit_id__report_get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Report'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get the report; 409 until the audit has succeeded
      tags:
      - reports
  /v1/audits/{audit_id}/report.html:
    get:
      operationId: html_get_report_html_audits__audit_id__report_html_get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      responses:
        '200':
          content:
            text/html: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get the report as one self-contained page; 409 until the audit has succeeded
      tags:
      - html
  /v1/audits/{audit_id}/share-links:
    get:
      operationId: html_list_share_links_audits__audit_id__share_links_get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_LinkView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List a report's links, newest first, without their addresses
      tags:
      - html
    post:
      description: <br/>The link ends early if it is withdrawn, this key is revoked or the audit is deleted.
      operationId: html_create_share_link_audits__audit_id__share_links_post
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - in: query
        name: expires_in_seconds
        required: false
        schema:
          default: 604800
          maximum: 7776000
          minimum: 1.0
          title: Expires In Seconds
          type: integer
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ShareLink'
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Make a link that shows the report to someone with no key
      tags:
      - html
  /v1/audits/{audit_id}/share-links/{link_id}:
    delete:
      operationId: html_withdraw_share_link_audits__audit_id__share_links__link_id__delete
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - in: path
        name: link_id
        required: true
        schema:
          title: Link Id
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '204':
          description: No Content
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Withdraw one link; the report's other links keep working
      tags:
      - html
  /v1/audits/{audit_id}/summary:
    get:
      operationId: reports_get_summary_audits__audit_id__summary_get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Summary'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get the verdict, and the report as text and Markdown; 409 until the audit has succeeded
      tags:
      - reports
  /v1/audits/{audit_id}/users:
    get:
      operationId: reports_list_users_audits__audit_id__users_get
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - description: parquet and csv hold every matching row.
        in: query
        name: format
        required: false
        schema:
          default: json
          description: parquet and csv hold every matching row.
          enum:
          - json
          - parquet
          - csv
          title: Format
          type: string
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 10000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          default: 0
          description: The previous page's next_cursor.
          exclusiveMaximum: 4.611686018427388e+18
          minimum: 0.0
          title: Cursor
          type: integer
      - in: query
        name: user
        required: false
        schema:
          default: []
          items:
            type: string
          maxItems: 1000
          title: User
          type: array
      - description: key=label; an empty label is the null group.
        in: query
        name: group
        required: false
        schema:
          default: []
          description: key=label; an empty label is the null group.
          items:
            type: string
          maxItems: 50
          title: Group
          type: array
      responses:
        '200':
          content:
            application/json:
              schema:
                required:
                - data
                - next_cursor
                type: object
            application/vnd.apache.parquet: {}
            text/csv: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get every user's list and values; needs the users scope
      tags:
      - reports
  /v1/audits/{audit_id}/verdict:
    post:
      operationId: gates_judge_audit_audits__audit_id__verdict_post
      parameters:
      - in: path
        name: audit_id
        required: true
        schema:
          title: Audit Id
          type: string
      - description: 'An audit''s id, `pinned`, or `previous` for the version before whatever its verdict. Default:
          the baseline that the report was made with.'
        in: query
        name: baseline
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: 'An audit''s id, `pinned`, or `previous` for the version before whatever its verdict. Default:
            the baseline that the report was made with.'
          title: Baseline
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Policy'
          application/yaml:
            schema:
              $ref: '#/components/schemas/Policy'
        required: true
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Judgement'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Judge a stored report by another policy; the audit's own verdict stays
      tags:
      - gates
  /v1/benchmarks:
    get:
      operationId: benchmarks_list_benchmarks_benchmarks_get
      parameters:
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      - in: query
        name: model
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          title: Model
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_BenchmarkSummary_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List benchmarks, newest first
      tags:
      - benchmarks
    post:
      operationId: benchmarks_create_benchmark_benchmarks_post
      parameters:
      - description: A repeat returns the first benchmark.
        in: header
        name: Idempotency-Key
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: A repeat returns the first benchmark.
          title: Idempotency-Key
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BenchmarkRequest'
          multipart/form-data:
            schema:
              properties:
                data_as_of:
                  type: string
                holdout:
                  description: Interactions that the model has not seen.
                  format: binary
                  type: string
                impressions:
                  description: 'A log of what was served: many lists a user.'
                  format: binary
                  type: string
                inputs:
                  type: string
                item_biases:
                  description: A number added to each item's score.
                  format: binary
                  type: string
                item_embeddings:
                  description: A vector for each item.
                  format: binary
                  type: string
                item_ids:
                  description: The item of each row of an array.
                  format: binary
                  type: string
                items:
                  description: The catalogue, with titles and categories.
                  format: binary
                  type: string
                labels:
                  type: string
                model:
                  type: string
                options:
                  type: string
                probes:
                  description: A model's answers to made-up users, from `recaudit probe`.
                  format: binary
                  type: string
                ratings:
                  description: What users rated, bought or played.
                  format: binary
                  type: string
                recommendations:
                  description: A ready-made list for each user.
                  format: binary
                  type: string
                recommenders:
                  type: string
                snapshot:
                  type: string
                user_embeddings:
                  description: One or more vectors for each user.
                  format: binary
                  type: string
                user_ids:
                  description: The user of each row of an array.
                  format: binary
                  type: string
                users:
                  description: Columns to group users by.
                  format: binary
                  type: string
                version:
                  type: string
                word_vectors:
                  description: A vector for each word, for the word2vec recommender.
                  format: binary
                  type: string
              type: object
        required: true
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BenchmarkView'
          description: Accepted
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Audit several recommenders, and your own model if it is sent, on one split
      tags:
      - benchmarks
  /v1/benchmarks/{benchmark_id}:
    delete:
      operationId: benchmarks_remove_benchmark_benchmarks__benchmark_id__delete
      parameters:
      - in: path
        name: benchmark_id
        required: true
        schema:
          title: Benchmark Id
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '204':
          description: No Content
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Delete a benchmark with its audits
      tags:
      - benchmarks
    get:
      operationId: benchmarks_get_benchmark_benchmarks__benchmark_id__get
      parameters:
      - in: path
        name: benchmark_id
        required: true
        schema:
          title: Benchmark Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BenchmarkView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get the leaderboard, with the entries that have finished so far
      tags:
      - benchmarks
  /v1/benchmarks/{benchmark_id}/cancel:
    post:
      operationId: benchmarks_cancel_benchmark_benchmarks__benchmark_id__cancel_post
      parameters:
      - in: path
        name: benchmark_id
        required: true
        schema:
          title: Benchmark Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BenchmarkView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Cancel the entries that have not finished
      tags:
      - benchmarks
  /v1/erasures:
    get:
      operationId: erasures_list_erasures_erasures_get
      parameters:
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_ErasureView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List erasures
      tags:
      - erasures
    post:
      description: <br/>Reports and other users' rows are kept. The ids themselves are forgotten when the erasure
        ends.
      operationId: erasures_create_erasure_erasures_post
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ErasureRequest'
        required: true
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErasureView'
          description: Accepted
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Purge these users from every stored file and row; needs the users scope
      tags:
      - erasures
  /v1/erasures/{erasure_id}:
    get:
      operationId: erasures_get_erasure_erasures__erasure_id__get
      parameters:
      - in: path
        name: erasure_id
        required: true
        schema:
          title: Erasure Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErasureView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get an erasure's status and receipt
      tags:
      - erasures
  /v1/events:
    get:
      operationId: events_list_events_events_get
      parameters:
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      - in: query
        name: model
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          title: Model
      - in: query
        name: type
        required: false
        schema:
          default: []
          items:
            enum:
            - alert.resolved
            - audit.accepted
            - audit.deleted
            - baseline.pinned
            - baseline.unpinned
            - benchmark.deleted
            - erasure.requested
            - file.deleted
            - key.created
            - key.revoked
            - monitor.changed
            - monitor.created
            - monitor.deleted
            - monitor.paused
            - monitor.resumed
            - person.admitted
            - person.removed
            - policy.removed
            - policy.set
            - project.changed
            - share_link.created
            - share_link.withdrawn
            - snapshot.deleted
            - waiver.created
            - waiver.expired
            - waiver.withdrawn
            - webhook.created
            - webhook.deleted
            - webhook.enabled
            - webhook.rotated
            type: string
          maxItems: 100
          title: Type
          type: array
      - in: query
        name: since
        required: false
        schema:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          title: Since
      - in: query
        name: until
        required: false
        schema:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          title: Until
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_EventView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List who changed what and why, newest first
      tags:
      - events
  /v1/files:
    get:
      operationId: files_list_files_files_get
      parameters:
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      - description: Finds a file that need not be uploaded again.
        in: query
        name: sha256
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: Finds a file that need not be uploaded again.
          title: Sha256
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_FileView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List files
      tags:
      - files
    post:
      operationId: files_upload_file_files_post
      parameters:
      - description: Names the file in messages and reports.
        in: query
        name: name
        required: false
        schema:
          default: upload
          description: Names the file in messages and reports.
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f]+$
          title: Name
          type: string
      requestBody:
        content:
          application/octet-stream:
            schema:
              format: binary
              type: string
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FileView'
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Upload a file as the raw body
      tags:
      - files
  /v1/files/{file_id}:
    delete:
      operationId: files_delete_file_files__file_id__delete
      parameters:
      - in: path
        name: file_id
        required: true
        schema:
          title: File Id
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '204':
          description: No Content
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Delete a file that no snapshot uses
      tags:
      - files
    get:
      operationId: files_get_file_files__file_id__get
      parameters:
      - in: path
        name: file_id
        required: true
        schema:
          title: File Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FileView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Describe a file
      tags:
      - files
  /v1/metric-definitions:
    get:
      operationId: reports_list_metric_definitions_metric_definitions_get
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_MetricDefinition_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List each metric's meaning and direction
      tags:
      - reports
  /v1/models:
    get:
      operationId: models_list_models_models_get
      parameters:
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_ModelView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List models by name, each with its state and latest verdict
      tags:
      - models
  /v1/models/{name}:
    get:
      operationId: models_describe_model_models__name__get
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Describe a model
      tags:
      - models
  /v1/models/{name}/baseline:
    delete:
      operationId: models_unpin_baseline_models__name__baseline_delete
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '204':
          description: No Content
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Go back to the automatic baseline
      tags:
      - models
    get:
      operationId: models_get_baseline_models__name__baseline_get
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VersionView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get the pinned baseline
      tags:
      - models
    put:
      operationId: models_pin_baseline_models__name__baseline_put
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BaselineRequest'
        required: true
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VersionView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Pin the audit that later ones are compared with; it may be another model's
      tags:
      - models
  /v1/models/{name}/evidence:
    get:
      operationId: evidence_get_evidence_models__name__evidence_get
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      - description: 'Default: the beginning.'
        in: query
        name: since
        required: false
        schema:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: 'Default: the beginning.'
          title: Since
      - description: 'Default: now. A date means its start, in UTC.'
        in: query
        name: until
        required: false
        schema:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: 'Default: now. A date means its start, in UTC.'
          title: Until
      responses:
        '200':
          content:
            application/zip:
              schema:
                format: binary
                type: string
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Download a model's reports, policies, waivers, alerts and events as a zip, with no rows of users
      tags:
      - evidence
  /v1/models/{name}/history:
    get:
      operationId: models_get_history_models__name__history_get
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      - description: Counts audits, each of which may give several rows.
        in: query
        name: limit
        required: false
        schema:
          default: 100
          description: Counts audits, each of which may give several rows.
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      - description: 'Default: every metric.'
        in: query
        name: metric
        required: false
        schema:
          default: []
          description: 'Default: every metric.'
          items:
            enum:
            - minor_interest_served
            - equal_interests_served
            - attribute_effect
            - served_share
            - list_fill
            - seen_share
            - shown_rate
            - stereotyping
            - miscalibration
            - gap_profile
            - gap_recommended
            - delta_gap
            - long_tail_share
            - novelty
            - precision
            - recall
            - ndcg
            - accessibility_exact
            - accessibility_robust
            - accessibility_listed
            - effective_rank
            - accessibility_fold_in
            - accessibility_observed
            - accessibility_multi_vector
            - accessibility_exact_catalog
            - accessibility_fold_in_catalog
            - accessibility_margin
            - accessibility_fragile
            - item_accessibility
            - items_unreachable
            - item_observed
            - blocked_interest_pairs
            - amplification
            - interests_served
            - interest_pairs_served
            - click_rate
            - coverage
            - gini
            - exposure_ratio
            - exposure_share
            - due_share
            - stale_share
            - reversed_share
            - foreign_share
            - exposure_growth
            type: string
          maxItems: 100
          title: Metric
          type: array
      - description: key=label, repeated for an intersection; an empty label is the null group.
        in: query
        name: group
        required: false
        schema:
          default: []
          description: key=label, repeated for an intersection; an empty label is the null group.
          items:
            pattern: ^[^=]+=
            type: string
          maxItems: 10
          title: Group
          type: array
      - description: Every group of this key or these keys; * for all groups.
        in: query
        name: each
        required: false
        schema:
          default: []
          description: Every group of this key or these keys; * for all groups.
          items:
            maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          maxItems: 10
          title: Each
          type: array
      - description: The earliest data_as_of.
        in: query
        name: since
        required: false
        schema:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: The earliest data_as_of.
          title: Since
      - description: The latest data_as_of.
        in: query
        name: until
        required: false
        schema:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: The latest data_as_of.
          title: Until
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_HistoryPoint_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get metrics over time, newest version first
      tags:
      - models
  /v1/models/{name}/policy:
    delete:
      operationId: models_delete_policy_models__name__policy_delete
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '204':
          description: No Content
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Remove a model's policy, and resolve the alerts that no monitor keeps up
      tags:
      - models
    get:
      operationId: models_get_policy_models__name__policy_get
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Get a model's policy
      tags:
      - models
    put:
      operationId: models_set_policy_models__name__policy_put
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Policy'
          application/yaml:
            schema:
              $ref: '#/components/schemas/Policy'
        required: true
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Store the policy for a model's audits that bring none
      tags:
      - models
  /v1/models/{name}/policy/versions:
    get:
      operationId: models_list_policy_versions_models__name__policy_versions_get
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_PolicyVersionView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List every policy that a model has had, newest first
      tags:
      - models
  /v1/models/{name}/waivers:
    get:
      operationId: waivers_list_waivers_models__name__waivers_get
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      - in: query
        name: state
        required: false
        schema:
          anyOf:
          - enum:
            - active
            - expired
            - withdrawn
            type: string
          - type: 'null'
          default: null
          title: State
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_WaiverView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List a model's waivers, newest first, with those that have ended
      tags:
      - waivers
    post:
      operationId: waivers_create_waiver_models__name__waivers_post
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WaiverRequest'
        required: true
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WaiverView'
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Accept a known failure until a date, in audits that are judged from now on
      tags:
      - waivers
  /v1/models/{name}/waivers/{waiver_id}:
    delete:
      operationId: waivers_withdraw_waiver_models__name__waivers__waiver_id__delete
      parameters:
      - in: path
        name: name
        required: true
        schema:
          maxLength: 200
          pattern: ^[^\x00-\x1f/.][^\x00-\x1f/]*$
          title: Name
          type: string
      - in: path
        name: waiver_id
        required: true
        schema:
          title: Waiver Id
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '204':
          description: No Content
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: End a waiver now; it stays on record
      tags:
      - waivers
  /v1/monitors:
    get:
      operationId: monitors_list_monitors_monitors_get
      parameters:
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      - in: query
        name: model
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          title: Model
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_MonitorView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List monitors
      tags:
      - monitors
    post:
      operationId: monitors_create_monitor_monitors_post
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MonitorRequest'
        required: true
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MonitorView'
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Audit a model on a schedule
      tags:
      - monitors
  /v1/monitors/{monitor_id}:
    delete:
      operationId: monitors_delete_monitor_monitors__monitor_id__delete
      parameters:
      - in: path
        name: monitor_id
        required: true
        schema:
          title: Monitor Id
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '204':
          description: No Content
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Delete a monitor and resolve its alerts; its audits stay
      tags:
      - monitors
    get:
      operationId: monitors_get_monitor_monitors__monitor_id__get
      parameters:
      - in: path
        name: monitor_id
        required: true
        schema:
          title: Monitor Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MonitorView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Describe a monitor
      tags:
      - monitors
    put:
      operationId: monitors_replace_monitor_monitors__monitor_id__put
      parameters:
      - in: path
        name: monitor_id
        required: true
        schema:
          title: Monitor Id
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MonitorRequest'
        required: true
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MonitorView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Replace a monitor's settings; it keeps its model, its alerts and whether it is paused
      tags:
      - monitors
  /v1/monitors/{monitor_id}/backfill:
    post:
      operationId: monitors_backfill_monitor_monitors__monitor_id__backfill_post
      parameters:
      - in: path
        name: monitor_id
        required: true
        schema:
          title: Monitor Id
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BackfillRequest'
        required: true
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Backfill'
          description: Accepted
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Audit a rolling window for past scheduled times, with no alerts
      tags:
      - monitors
  /v1/monitors/{monitor_id}/pause:
    post:
      operationId: monitors_pause_monitor_monitors__monitor_id__pause_post
      parameters:
      - in: path
        name: monitor_id
        required: true
        schema:
          title: Monitor Id
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MonitorView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Stop scheduled runs, and alerts about their absence
      tags:
      - monitors
  /v1/monitors/{monitor_id}/resume:
    post:
      operationId: monitors_resume_monitor_monitors__monitor_id__resume_post
      parameters:
      - in: path
        name: monitor_id
        required: true
        schema:
          title: Monitor Id
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MonitorView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Go on from the next scheduled time
      tags:
      - monitors
  /v1/monitors/{monitor_id}/run:
    post:
      operationId: monitors_run_monitor_monitors__monitor_id__run_post
      parameters:
      - in: path
        name: monitor_id
        required: true
        schema:
          title: Monitor Id
          type: string
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RunView'
          description: Accepted
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Run now, even if paused; the schedule is unchanged
      tags:
      - monitors
  /v1/monitors/{monitor_id}/runs:
    get:
      operationId: monitors_list_monitor_runs_monitors__monitor_id__runs_get
      parameters:
      - in: path
        name: monitor_id
        required: true
        schema:
          title: Monitor Id
          type: string
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_RunView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List a monitor's recent runs, newest first
      tags:
      - monitors
  /v1/recommenders:
    get:
      operationId: recommenders_list_recommenders_recommenders_get
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_RecommenderDescription_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List the recommenders that options.recommender can name, with their parameters
      tags:
      - recommenders
  /v1/snapshots:
    get:
      operationId: snapshots_list_snapshots_snapshots_get
      parameters:
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      - in: query
        name: model
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          title: Model
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_SnapshotView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List snapshots
      tags:
      - snapshots
    post:
      operationId: snapshots_create_snapshot_snapshots_post
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SnapshotRequest'
          multipart/form-data:
            schema:
              properties:
                data_as_of:
                  type: string
                holdout:
                  description: Interactions that the model has not seen.
                  format: binary
                  type: string
                impressions:
                  description: 'A log of what was served: many lists a user.'
                  format: binary
                  type: string
                inputs:
                  type: string
                item_biases:
                  description: A number added to each item's score.
                  format: binary
                  type: string
                item_embeddings:
                  description: A vector for each item.
                  format: binary
                  type: string
                item_ids:
                  description: The item of each row of an array.
                  format: binary
                  type: string
                items:
                  description: The catalogue, with titles and categories.
                  format: binary
                  type: string
                labels:
                  type: string
                model:
                  type: string
                probes:
                  description: A model's answers to made-up users, from `recaudit probe`.
                  format: binary
                  type: string
                ratings:
                  description: What users rated, bought or played.
                  format: binary
                  type: string
                recommendations:
                  description: A ready-made list for each user.
                  format: binary
                  type: string
                user_embeddings:
                  description: One or more vectors for each user.
                  format: binary
                  type: string
                user_ids:
                  description: The user of each row of an array.
                  format: binary
                  type: string
                users:
                  description: Columns to group users by.
                  format: binary
                  type: string
                version:
                  type: string
                word_vectors:
                  description: A vector for each word, for the word2vec recommender.
                  format: binary
                  type: string
              type: object
        required: true
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SnapshotView'
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Store a model version's inputs, to be audited later
      tags:
      - snapshots
  /v1/snapshots/{snapshot_id}:
    delete:
      operationId: snapshots_delete_snapshot_snapshots__snapshot_id__delete
      parameters:
      - in: path
        name: snapshot_id
        required: true
        schema:
          title: Snapshot Id
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '204':
          description: No Content
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Delete a snapshot that no audit uses, with the files that nothing else uses
      tags:
      - snapshots
    get:
      operationId: snapshots_get_snapshot_snapshots__snapshot_id__get
      parameters:
      - in: path
        name: snapshot_id
        required: true
        schema:
          title: Snapshot Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SnapshotView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Describe a snapshot
      tags:
      - snapshots
  /v1/webhooks:
    get:
      operationId: webhooks_list_webhooks_webhooks_get
      parameters:
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_WebhookView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List webhooks
      tags:
      - webhooks
    post:
      operationId: webhooks_create_webhook_webhooks_post
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WebhookRequest'
        required: true
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewWebhookView'
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Register a receiver of finished audits and alerts
      tags:
      - webhooks
  /v1/webhooks/{webhook_id}:
    delete:
      operationId: webhooks_delete_webhook_webhooks__webhook_id__delete
      parameters:
      - in: path
        name: webhook_id
        required: true
        schema:
          title: Webhook Id
          type: string
      - description: Kept in the event log.
        in: query
        name: reason
        required: false
        schema:
          anyOf:
          - maxLength: 2000
            pattern: ^[^\x00]*[^\x00\s][^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Kept in the event log.
          title: Reason
      responses:
        '204':
          description: No Content
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Delete a webhook with its log and its unsent messages
      tags:
      - webhooks
    get:
      operationId: webhooks_get_webhook_webhooks__webhook_id__get
      parameters:
      - in: path
        name: webhook_id
        required: true
        schema:
          title: Webhook Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Describe a webhook
      tags:
      - webhooks
  /v1/webhooks/{webhook_id}/deliveries:
    get:
      operationId: webhooks_list_deliveries_webhooks__webhook_id__deliveries_get
      parameters:
      - in: path
        name: webhook_id
        required: true
        schema:
          title: Webhook Id
          type: string
      - in: query
        name: limit
        required: false
        schema:
          default: 100
          maximum: 1000
          minimum: 1.0
          title: Limit
          type: integer
      - description: The previous page's next_cursor.
        in: query
        name: cursor
        required: false
        schema:
          anyOf:
          - maxLength: 200
            minLength: 1
            pattern: ^[^\x00-\x1f]+$
            type: string
          - type: 'null'
          default: null
          description: The previous page's next_cursor.
          title: Cursor
      - in: query
        name: status
        required: false
        schema:
          anyOf:
          - enum:
            - pending
            - delivered
            - failed
            type: string
          - type: 'null'
          default: null
          title: Status
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_DeliveryView_'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: List a webhook's messages of the last 30 days, with each try
      tags:
      - webhooks
  /v1/webhooks/{webhook_id}/enable:
    post:
      operationId: webhooks_enable_webhook_webhooks__webhook_id__enable_post
      parameters:
      - in: path
        name: webhook_id
        required: true
        schema:
          title: Webhook Id
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Send again to a webhook that a 410 turned off, or that Retry-After holds back
      tags:
      - webhooks
  /v1/webhooks/{webhook_id}/rotate:
    post:
      operationId: webhooks_rotate_webhook_secret_webhooks__webhook_id__rotate_post
      parameters:
      - in: path
        name: webhook_id
        required: true
        schema:
          title: Webhook Id
          type: string
      - description: How long messages are signed with the old secret too.
        in: query
        name: overlap_seconds
        required: false
        schema:
          default: 86400
          description: How long messages are signed with the old secret too.
          maximum: 2592000
          minimum: 0.0
          title: Overlap Seconds
          type: integer
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewWebhookView'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Make a new secret; during the overlap, messages carry a signature by each
      tags:
      - webhooks
  /v1/webhooks/{webhook_id}/test:
    post:
      operationId: webhooks_test_webhook_webhooks__webhook_id__test_post
      parameters:
      - in: path
        name: webhook_id
        required: true
        schema:
          title: Webhook Id
          type: string
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeliveryView'
          description: Accepted
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      security:
      - key: []
      summary: Queue a test message; it is tried once, and the delivery log has the outcome
      tags:
      - webhooks
tags:
- name: models
- name: alerts
- name: audits
- name: benchmarks
- name: erasures
- name: files
- name: gates
- name: waivers
- name: monitors
- name: operations
- name: html
- name: recommenders
- name: reports
- name: snapshots
- name: webhooks
- name: evidence
- name: events
