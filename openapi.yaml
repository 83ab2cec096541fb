components:
  schemas:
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
            minItems: 2
            type: array
          default: 400
          description: 'The pool: how many items, all of them, or their ids.'
          title: Items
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
      title: AccessibilityOptions
      type: object
    AuditRequest:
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
            - items:
                anyOf:
                - $ref: '#/components/schemas/FileSource'
                - $ref: '#/components/schemas/RowsSource'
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
            - items
            - users
            - holdout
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
            accessibility:
              items: 400
              normalize: false
              rivals: pool
              sample: popular
            exclude_seen: true
            feedback: null
            gini_variant: standard
            group_by: []
            k: 10
            liked_threshold: null
            min_group_size: 20
            on_id_mismatch: refuse
            popularity_groups: percentile
            read: {}
            recommender: implicit_als
            row_number_ids: false
            seed: 0
            similarity: dot
            store_user_rows: true
            weighting: binary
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
    Binned:
      additionalProperties: false
      description: Groups by a number. Each bin holds its lower edge, and the last also its upper.
      properties:
        bins:
          items:
            type: number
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
            type: array
          - type: 'null'
          default: null
          title: Labels
      required:
      - column
      - bins
      title: Binned
      type: object
    Certificate:
      description: A `witness` if the items are accessible together, else `weights` and `blockers`.
      properties:
        accessible:
          title: Accessible
          type: boolean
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
          title: Margin
        weights:
          anyOf:
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
          default: null
          title: Weights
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
      title: Certificate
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
      required:
      - name
      - subject
      - n
      title: MetricRow
      type: object
    Options:
      additionalProperties: false
      properties:
        accessibility:
          $ref: '#/components/schemas/AccessibilityOptions'
          default:
            items: 400
            normalize: false
            rivals: pool
            sample: popular
        exclude_seen:
          default: true
          description: Leave a user's rated items out of computed lists.
          title: Exclude Seen
          type: boolean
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
              minItems: 1
              type: array
          maxItems: 50
          title: Group By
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
        on_id_mismatch:
          default: refuse
          enum:
          - refuse
          - intersect
          title: On Id Mismatch
          type: string
        popularity_groups:
          default: percentile
          enum:
          - percentile
          - majority
          title: Popularity Groups
          type: string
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
            - items
            - users
            - holdout
          title: Read
          type: object
        recommender:
          const: implicit_als
          default: implicit_als
          description: Trained when only ratings come.
          title: Recommender
          type: string
        row_number_ids:
          default: false
          description: Number the rows of arrays that have no ids.
          title: Row Number Ids
          type: boolean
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
        store_user_rows:
          default: true
          description: Keep the table with a row for each user.
          title: Store User Rows
          type: boolean
        weighting:
          default: binary
          description: Weight of a liked item.
          enum:
          - binary
          - log
          - raw
          title: Weighting
          type: string
      title: Options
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
        stage:
          title: Stage
          type: string
      required:
      - stage
      - fraction
      title: Progress
      type: object
    ReadOptions:
      additionalProperties: false
      properties:
        columns:
          additionalProperties:
            type: string
          default: {}
          description: Our column name → the file's.
          title: Columns
          type: object
      title: ReadOptions
      type: object
    Report:
      properties:
        accessibility:
          additionalProperties: true
          default: {}
          title: Accessibility
          type: object
        data:
          additionalProperties:
            type: integer
          title: Data
          type: object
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
        popularity:
          additionalProperties: true
          default: {}
          title: Popularity
          type: object
        provenance:
          additionalProperties: true
          default: {}
          title: Provenance
          type: object
        remedies:
          additionalProperties: true
          default: {}
          title: Remedies
          type: object
        schema_version:
          default: 1
          title: Schema Version
          type: integer
        skipped:
          default: []
          items:
            $ref: '#/components/schemas/Skipped'
          title: Skipped
          type: array
        stereotyping:
          additionalProperties: true
          default: {}
          title: Stereotyping
          type: object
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
    RowsSource:
      additionalProperties: false
      properties:
        rows:
          items:
            additionalProperties: true
            type: object
          minItems: 1
          title: Rows
          type: array
      required:
      - rows
      title: RowsSource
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
            - items:
                anyOf:
                - $ref: '#/components/schemas/FileSource'
                - $ref: '#/components/schemas/RowsSource'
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
            - items
            - users
            - holdout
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
  securitySchemes:
    key:
      scheme: bearer
      type: http
info:
  summary: Audits of recommender systems
  title: recaudit
  version: 0.1.0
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
  /readyz:
    get:
      operationId: operations_check_readiness_readyz_get
      responses:
        '200':
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: A problem document (RFC 9457).
      summary: Answer 200 when the service can take work
      tags:
      - operations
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
                data_as_of:
                  type: string
                holdout:
                  format: binary
                  type: string
                inputs:
                  type: string
                item_biases:
                  format: binary
                  type: string
                item_embeddings:
                  format: binary
                  type: string
                item_ids:
                  format: binary
                  type: string
                items:
                  format: binary
                  type: string
                labels:
                  type: string
                model:
                  type: string
                options:
                  type: string
                ratings:
                  format: binary
                  type: string
                recommendations:
                  format: binary
                  type: string
                snapshot:
                  type: string
                user_embeddings:
                  format: binary
                  type: string
                user_ids:
                  format: binary
                  type: string
                users:
                  format: binary
                  type: string
                version:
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
      summary: Delete an audit with its report and tables, stopping it if it runs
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
      summary: Prove whether some items can be recommended together
      tags:
      - reports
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
                  format: binary
                  type: string
                inputs:
                  type: string
                item_biases:
                  format: binary
                  type: string
                item_embeddings:
                  format: binary
                  type: string
                item_ids:
                  format: binary
                  type: string
                items:
                  format: binary
                  type: string
                labels:
                  type: string
                model:
                  type: string
                ratings:
                  format: binary
                  type: string
                recommendations:
                  format: binary
                  type: string
                user_embeddings:
                  format: binary
                  type: string
                user_ids:
                  format: binary
                  type: string
                users:
                  format: binary
                  type: string
                version:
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
      summary: Delete a snapshot that no audit uses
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
tags:
- name: audits
- name: files
- name: operations
- name: reports
- name: snapshots
